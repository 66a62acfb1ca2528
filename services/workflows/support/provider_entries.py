"""The provider's side of a timeline: what arrived, what was refused, logged and answered."""

from collections.abc import Collection, Iterator
from datetime import tzinfo
from itertools import chain, groupby

from sqlalchemy import Connection, Table, select

from services.domain.clock import local_time
from services.domain.money import money
from services.domain.objects import Ref
from services.domain.provenance import InquiryOutcome, Origin, StatusSource, Trust
from services.domain.text import Message, msg
from services.providers.base import ReceiptVerdict, RefusalReason
from services.state.deliveries.logs import load_log, response_of
from services.store.facts.batches import published
from services.store.facts.filters import LATEST_EVENT, LATEST_OBSERVATION, receipt_counts
from services.store.keyring import Keyring
from services.store.rows import AnyRow, AnySelect, of_account, where_in
from services.store.tables.facts import events, observations, receipts
from services.store.tables.quarantine import refusals
from services.store.texts import load_texts
from services.workflows.support.bodies import BodyRef
from services.workflows.support.entry import KIND_NAMES, Entry, Mood, Source, joined, worded_reason
from services.workflows.support.story import Story

_STORED_AS: dict[str, Message] = {
    ReceiptVerdict.STORED: msg("Stored"),
    ReceiptVerdict.DUPLICATE: msg("A duplicate"),
    ReceiptVerdict.VARIANT: msg("Another body of the same event"),
}
_ORIGINS: dict[str, Message] = {
    Origin.COPY: msg("A copy from the shop's handler"),
    Origin.HISTORY: msg("Imported history"),
    Origin.REVERIFIED: msg("Accepted later, when checked again"),
}
REFUSAL_REASONS: dict[str, Message] = {
    RefusalReason.UNSIGNED: msg("it had no signature"),
    RefusalReason.BAD_SIGNATURE: msg("its signature matches no configured key"),
    RefusalReason.STALE_TIME: msg("its signed time was too far from the time of receipt"),
    RefusalReason.WRONG_MERCHANT: msg("it is for another merchant"),
    RefusalReason.WRONG_ENVIRONMENT: msg("it is for another environment"),
}


def rows_about(
    connection: Connection,
    story: Story,
    table: Table,
    query: AnySelect,
    claimed: Collection[Ref] = (),
) -> list[AnyRow]:
    refs = story.refs.union(claimed)
    query = query.where(of_account(table, story.account))
    rows = where_in(connection, query, table.c.object_id, {ref.id for ref in refs})
    return [row for row in rows if Ref(row.kind, row.object_id) in refs]


def attempt_entries(story: Story) -> Iterator[Entry]:
    for state in story.states:
        if state.created_at:
            text = msg("{kind} created at the provider", kind=KIND_NAMES[state.kind])
            amount = msg("Amount: {amount}", amount=state.money) if state.money else None
            yield Entry(state.created_at, Source.ATTEMPT, state.object_id, text, amount)


def receipt_entries(keyring: Keyring, connection: Connection, story: Story) -> Iterator[Entry]:
    query = (
        select(
            events,
            receipts.c.received_at.label("at"),
            receipts.c.origin.label("came_as"),
            *receipts.c["verdict", "answered"],
        )
        .join_from(events, receipts, receipts.c.event_id == events.c.id)
        .where(LATEST_EVENT, receipt_counts())
        .order_by(receipts.c.id)
    )
    rows = rows_about(connection, story, events, query)
    texts = load_texts(connection, keyring, (row.reason for row in rows))
    for row in rows:
        unsigned = row.trust == Trust.UNVERIFIED
        detail = joined(
            _ORIGINS.get(row.came_as),
            _STORED_AS.get(row.verdict),
            row.answered and msg("We answered HTTP {status}", status=row.answered),
            msg("Unsigned, so it changes nothing") if unsigned else None,
            msg("It contradicts the first, and changes nothing") if row.conflict else None,
            msg("Read again by a newer paydesk") if row.reread_at else None,
            worded_reason(row.reason_code, texts.get(row.reason)),
        )
        text = msg("{type} arrived: {status}", type=row.type, status=_said(row))
        mood = Mood.BAD if row.conflict else Mood.NEUTRAL if unsigned else Mood.GOOD
        body = BodyRef(story.account, row.id, row.object_id)
        yield Entry(row.at, Source.RECEIPT, row.object_id, text, detail, mood, body)


def refusal_entries(
    connection: Connection, story: Story, claimed: Collection[Ref], zone: tzinfo
) -> Iterator[Entry]:
    query = select(*(column for column in refusals.c if column.name != "sealed"))
    for row in rows_about(connection, story, refusals, query, claimed):
        text = msg("We refused a request: {why}", why=REFUSAL_REASONS[row.reason])
        claim = msg(
            "Unverified: it claims to be {type}: {status}", type=row.type, status=row.status or "-"
        )
        again = msg("{n} times, last at {time}", n=row.attempts, time=local_time(row.last_at, zone))
        detail = joined(claim, again if row.attempts > 1 else None)
        body = BodyRef(story.account, row.digest, row.object_id, refused=True)
        yield Entry(row.first_at, Source.REFUSAL, row.object_id, text, detail, Mood.BAD, body)


def log_entries(
    keyring: Keyring, connection: Connection, story: Story, claimed: Collection[Ref], zone: tzinfo
) -> Iterator[Entry]:
    rows = list(chain(*load_log(connection, story.account, story.refs.union(claimed)).values()))
    texts = load_texts(connection, keyring, (row.response_id for row in rows))
    for row in rows:
        response = response_of(row, texts)
        if row.succeeded:
            text, mood = msg("{type} was delivered", type=row.event_type), Mood.GOOD
        elif row.next_retry_at:
            retry, mood = local_time(row.next_retry_at, zone), Mood.WAITING
            text = msg("{type} failed; next retry {time}", type=row.event_type, time=retry)
        else:
            text, mood = msg("{type} failed; no retry is left", type=row.event_type), Mood.BAD
        detail = joined(
            msg("Portal log as of {time}", time=local_time(row.as_of, zone)),
            msg("Sent to {url}", url=row.notify_url) if row.notify_url else None,
            msg("Response: {response}", response=response) if response else None,
        )
        yield Entry(row.triggered_at, Source.PROVIDER_LOG, row.object_id, text, detail, mood)


def observations_of(connection: Connection, story: Story, claimed: Collection[Ref]) -> list[AnyRow]:
    """For each object or request id, oldest first."""
    query = select(observations).where(published(observations), LATEST_OBSERVATION)
    rows = rows_about(connection, story, observations, query, claimed)
    unnamed = query.where(
        observations.c.object_id.is_(None), of_account(observations, story.account)
    )
    rows += where_in(connection, unnamed, observations.c.request_id, story.request_ids)
    return sorted(rows, key=lambda row: (row.object_id or row.request_id, row.observed_at, row.id))


def inquiry_entries(
    keyring: Keyring, connection: Connection, story: Story, claimed: Collection[Ref], zone: tzinfo
) -> Iterator[Entry]:
    """The same answer again and again is one entry."""
    rows = observations_of(connection, story, claimed)
    texts = load_texts(connection, keyring, (row.reason for row in rows))
    for (about, source, text), run in groupby(rows, _answer):
        first, *others = run
        last = others[-1] if others else first
        again = msg(
            "{n} times, last at {time}", n=len(others) + 1, time=local_time(last.observed_at, zone)
        )
        detail = joined(
            worded_reason(first.reason_code, texts.get(first.reason)), again if others else None
        )
        mood = Mood.WAITING if first.outcome == InquiryOutcome.UNCHECKED else Mood.NEUTRAL
        body = BodyRef(story.account, last.body_id, about) if last.body_id else None
        yield Entry(first.observed_at, source, about, text, detail, mood, body)


def _answer(row: AnyRow) -> tuple[str, Source, Message]:
    if row.source == StatusSource.STATEMENT:
        return (
            row.object_id,
            Source.STATEMENT,
            msg("The statement says {status}", status=_said(row)),
        )
    if row.outcome == InquiryOutcome.FOUND:
        text = msg("The provider says {status}", status=_said(row))
    elif row.outcome == InquiryOutcome.NOT_FOUND:
        text = msg("The provider does not know this id")
    else:
        text = msg("Could not check: {why}", why=row.failure)
    return row.object_id or row.request_id, Source.INQUIRY, text


def _said(row: AnyRow) -> str:
    parts = (row.status, money(row.amount, row.currency))
    return ", ".join(str(part) for part in parts if part) or "-"
