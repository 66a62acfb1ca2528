"""Stores what is new on the pages of a provider's lists, so that reading again adds no rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from services.core.desk import Desk, listening_since
from services.domain.errors import CouldNotCheck
from services.domain.objects import TRANSACTION, Lookup, Ref, Snapshot
from services.domain.provenance import Origin, StatusSource, Trust
from services.providers.base import Provider
from services.providers.inquiries import Answer
from services.providers.lists import ListedEvent, ListedObject
from services.providers.webhooks import Refused
from services.receiver.admission import Arrival, check_addressee
from services.receiver.recording import record_listed_events
from services.state.coverage.lists import CLOCK_SKEW
from services.state.deliveries.listed import load_missed
from services.state.deliveries.model import ListedAs, MissedEvent
from services.state.inquiry.asking import Asked, Said, body_id_of, is_news, observe
from services.state.inquiry.paging import FetchedPage
from services.state.objects.facts import new_mentions
from services.state.objects.state import ObjectState, load_objects
from services.store.continuity.restores import latest_restore
from services.store.dirty import mark_dirty
from services.store.facts.bodies import Body
from services.store.facts.filters import event_counts
from services.store.rows import as_values, finder, insert, where_in
from services.store.tables.deliveries import delivered_counts
from services.store.tables.facts import events, observations
from services.store.tables.lists import missed_events

_bodies_about = finder(select(observations.c.body_id), observations.c.object_id)
_listed_rows_of = finder(
    select(observations.c.details).where(
        observations.c.source == StatusSource.STATEMENT, observations.c.batch_id.is_(None)
    ),
    observations.c.object_id,
)


def store_objects(
    desk: Desk,
    connection: Connection,
    provider: Provider,
    pages: Sequence[FetchedPage[ListedObject]],
) -> None:
    news = [
        *_new_answers(desk, connection, provider.name, pages),
        *_new_rows(connection, provider.name, pages),
    ]
    observe(desk, connection, provider.name, news)


def _new_answers(
    desk: Desk, connection: Connection, account: str, pages: Sequence[FetchedPage[ListedObject]]
) -> Iterator[tuple[Asked, Said]]:
    answers = [(page, item.answer) for page in pages for item in page.items if item.answer]
    refs = {_ref(snapshot) for _, answer in answers for snapshot in answer.snapshots}
    known = load_objects(connection, account, refs)
    bodies = {row.body_id for row in _bodies_about(connection, account, {ref.id for ref in refs})}
    mentions = new_mentions(connection, account, [m for _, a in answers for m in a.mentions])
    mentioned = {_ref(mention) for mention in mentions}
    for page, answer in answers:
        is_repeat = bool(bodies) and body_id_of(desk.keyring, answer.body) in bodies
        said = [
            (snapshot, StatusSource.LISTING)
            for snapshot in answer.snapshots
            if _adds_something(snapshot, known.get(_ref(snapshot)), is_repeat=is_repeat)
        ]
        said += [(m, StatusSource.MENTION) for m in answer.mentions if _ref(m) in mentioned]
        if said:
            yield _asked(page, answer.body, said), said


def _adds_something(said: Snapshot, state: ObjectState | None, *, is_repeat: bool) -> bool:
    """A body that is stored already counts again only if something else was heard since."""
    if state is None:
        return not is_repeat
    if state.answered_at is None or state.check_failure or state.status != said.status:
        return True
    if is_repeat:
        return state.provider_status != said.status or not state.is_sound
    names_an_order = said.order_id not in {None, state.order_id}
    return (
        is_news(said, state) or names_an_order or not said.details.items() <= state.details.items()
    )


def _new_rows(
    connection: Connection, account: str, pages: Sequence[FetchedPage[ListedObject]]
) -> Iterator[tuple[Asked, Said]]:
    ids = {row.object_id for page in pages for item in page.items for row in item.rows}
    stored = {row.details[TRANSACTION] for row in _listed_rows_of(connection, account, ids)}
    for page in pages:
        said = []
        for row in (row for item in page.items for row in item.rows):
            if row.details[TRANSACTION] not in stored:
                stored.add(row.details[TRANSACTION])
                said.append((row, StatusSource.STATEMENT))
        if said:
            yield _asked(page, b"", said), said


def _asked(page: FetchedPage[ListedObject], body: bytes, said: Said) -> Asked:
    first = said[0][0]
    return Asked(Lookup(*_ref(first)), page.asked_at, page.answered_at, Answer(body, [first]))


def _ref(snapshot: Snapshot) -> Ref:
    return Ref(snapshot.kind, snapshot.object_id or "")


@dataclass(frozen=True)
class _Sighting:
    event: ListedEvent
    arrival: Arrival
    listed_at: datetime


def store_events(
    desk: Desk,
    connection: Connection,
    provider: Provider,
    pages: Sequence[FetchedPage[ListedEvent]],
) -> None:
    """Stores the events that have not arrived, and what the list says of their delivery."""
    since = listening_since(connection, provider)
    seen = {
        arrival.identity: _Sighting(event, arrival, page.answered_at)
        for page in pages
        for event in page.items
        if (arrival := _read(provider, event, page.answered_at, since))
    }
    query = select(*events.c["identity", "origin"]).filter_by(account=provider.name)
    stored = list(where_in(connection, query.where(event_counts(events)), events.c.identity, seen))
    arrived = {row.identity for row in stored if row.origin != Origin.LISTED}
    new = seen.keys() - {row.identity for row in stored}
    # A list has the newest event first, and events that share a time keep the order of storing.
    oldest_first = [each.arrival for identity, each in reversed(seen.items()) if identity in new]
    record_listed_events(connection, desk.keyring, provider.name, oldest_first)
    if provider.listens and since:
        missing = [each for identity, each in seen.items() if identity not in arrived]
        _note_missed(connection, provider, [m for m in missing if m.event.created_at >= since], new)


def _read(
    provider: Provider, event: ListedEvent, listed_at: datetime, since: datetime | None
) -> Arrival | None:
    """Returns None for an event that paydesk has no use for."""
    notification = provider.require_webhooks().read(event.body)
    try:
        check_addressee(provider, notification)
    except Refused:
        raise CouldNotCheck("the answer is about another merchant") from None
    if not (notification.snapshot or notification.problem):
        return None
    # The event is dated as if it had arrived on time, so that a later answer supersedes it. One
    # from before listening began stays before that, as it is history to the shop.
    at = min(listed_at, event.created_at + CLOCK_SKEW)
    if since and event.created_at < since:
        at = min(at, since - timedelta.resolution)
    body = Body({}, event.body)
    return Arrival(provider, body, at, notification, Origin.LISTED, Trust.CONFIRMED, None)


def _note_missed(
    connection: Connection, provider: Provider, missing: Sequence[_Sighting], new: set[str]
) -> None:
    """An event that was not awaited when it was first listed never becomes a missed one."""
    if not missing:
        return
    account, webhooks = provider.name, provider.require_webhooks()
    before = load_missed(connection, account, [each.arrival.identity for each in missing])
    types = select(delivered_counts.c.event_type).filter_by(account=account).distinct()
    subscribed, restore = set(connection.scalars(types)), latest_restore(connection, account)
    rows, refs = [], []
    for each in missing:
        identity, notification = each.arrival.identity, each.arrival.notification
        said, sent_at = notification.snapshot, each.event.created_at
        if said is None or webhooks.family(said) not in provider.settings.notified:
            continue
        standing = ListedAs.OWED if each.event.is_owed else ListedAs.NOT_OWED
        lost = restore and restore.lost_from - CLOCK_SKEW <= sent_at <= restore.noticed_at
        if lost and not each.event.is_owed:
            standing = ListedAs.TAKEN_BEFORE_RESTORE
        if identity in new or (identity in before and before[identity].standing != standing):
            missed = MissedEvent(
                identity, each.listed_at, sent_at, standing, notification.type in subscribed
            )
            rows.append(as_values(missed, account=account))
            refs.append(_ref(said))
    insert(connection, missed_events, rows)
    mark_dirty(connection, account, refs)
