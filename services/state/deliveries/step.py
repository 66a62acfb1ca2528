"""Bringing objects' deliveries up to date."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TypeVar

from sqlalchemy import Connection, func, or_, select

from services.core.desk import listening_since
from services.domain.objects import CLOSED, Lookup, Ref
from services.providers.base import WRONG_ACCOUNT
from services.state.coverage.sources import load_coverage
from services.state.deliveries.counts import update_counts
from services.state.deliveries.logs import load_log
from services.state.deliveries.model import Claim, Delivery, State
from services.state.deliveries.rules import DeliveryRules
from services.state.objects.derive import Refreshed
from services.state.passes import Round
from services.store.rows import finder, record_finder, replace_rows
from services.store.subjects import INCIDENT
from services.store.tables.deliveries import incidents
from services.store.tables.quarantine import refusals
from services.store.tables.state import deliveries

Record = TypeVar("Record", Claim, Delivery)

_CLAIMED = refusals.c["kind", "object_id", "identity", "type", "status"]
_CLAIMS = (
    select(
        *_CLAIMED,
        func.min(refusals.c.changed_at),
        refusals.c.reason,
        func.min(refusals.c.first_at),
        func.max(refusals.c.last_at),
        func.sum(refusals.c.attempts),
        func.max(refusals.c.accepted_at),
    )
    .group_by(*_CLAIMED, refusals.c.reason)
    .order_by(func.max(refusals.c.last_at), refusals.c.reason)
)
_FINDERS = {
    Claim: finder(_CLAIMS, refusals.c.object_id),
    Delivery: record_finder(Delivery, deliveries, "object_id"),
}


def refresh_deliveries(round_: Round, refreshed: dict[Ref, Refreshed]) -> list[Delivery]:
    connection, account = round_.connection, round_.account
    rules = DeliveryRules(
        round_.provider,
        listening_since(connection, round_.provider),
        load_coverage(connection, account).delivery_log,
    )
    claims = _load(connection, account, Claim, refreshed)
    log = load_log(connection, account, refreshed)
    current = []
    for ref, item in refreshed.items():
        claimed, rows = claims.get(ref, []), log.get(ref, [])
        found = list(rules.deliveries(ref, item.state, item.facts.events, claimed, rows))
        if claimed or rows:
            _ask_about_undelivered(round_, ref, item, found, claimed)
        current += found
    before = load_deliveries(connection, account, refreshed)
    stored = [delivery for found in before.values() for delivery in found]
    replace_rows(connection, deliveries, account, stored, current)
    update_counts(connection, account, stored, current)
    _recount_incidents(round_, [*stored, *current])
    return current


def load_deliveries(
    connection: Connection, account: str, refs: Collection[Ref]
) -> dict[Ref, list[Delivery]]:
    return _load(connection, account, Delivery, refs)


def _load(
    connection: Connection, account: str, record: type[Record], refs: Collection[Ref]
) -> dict[Ref, list[Record]]:
    found = defaultdict(list)
    for row in _FINDERS[record](connection, account, {ref.id for ref in refs}):
        if (ref := Ref(row.kind, row.object_id)) in refs:
            found[ref].append(record(*row))
    return found


def _recount_incidents(round_: Round, touched: Iterable[Delivery]) -> None:
    """A log can be imported or withdrawn long after an incident, and changes what it affected."""
    times = [d.started_at for d in touched if d.state != State.DELIVERED]
    if not times:
        return
    overlapping = select(incidents.c.id).where(
        incidents.c.account == round_.account,
        incidents.c.started_at <= max(times),
        or_(incidents.c.ended_at.is_(None), incidents.c.ended_at >= min(times)),
    )
    # A timer, so that an incident is counted once after a run of rounds and not in each.
    for incident_id in round_.connection.scalars(overlapping):
        round_.timers[Ref(INCIDENT, incident_id)] = round_.now


def _ask_about_undelivered(
    round_: Round, ref: Ref, item: Refreshed, found: list[Delivery], claims: list[Claim]
) -> None:
    """What did not get through is read from the inquiry API instead."""
    asked_at = item.facts.observations[-1].asked_at if item.facts.observations else None
    logged = [d.log_as_of for d in found if d.log_as_of and d.state != State.DELIVERED]
    settled = item.state is not None and item.state.phase in CLOSED
    if logged and not settled and (asked_at is None or max(logged) > asked_at):
        round_.ask(Lookup(*ref), round_.now, ref)
    for claim in claims:
        is_news = item.state is None or item.state.status != claim.status
        may_be_ours = claim.reason not in WRONG_ACCOUNT
        if is_news and may_be_ours and (not asked_at or claim.last_at > asked_at):
            round_.ask(Lookup(*ref), round_.now, ref, claimed=True)
