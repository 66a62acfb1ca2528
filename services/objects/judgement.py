"""An object's own state, as a pure function of its facts."""

from collections.abc import Sequence

from services.domain.objects import MOVABLE, Kind
from services.domain.provenance import Outcome, Trust, Witness
from services.domain.status import Statement, resolve
from services.objects.facts import Facts
from services.objects.state import ObjectState
from services.providers.base import Provider
from services.store.rows import values_of


def judge(provider: Provider, facts: Facts) -> ObjectState | None:
    """None while nothing believable says that the object exists."""
    statements = _statements(provider, facts)
    if not statements:
        return None
    resolution = resolve(statements)
    snapshot = resolution.snapshot
    heard_at = min(s.heard_at for s in statements if s.snapshot.status == snapshot.status)
    opened_at = snapshot.created_at if snapshot.kind == Kind.CHARGEBACK else None
    state = ObjectState(
        *values_of(snapshot),
        phase=resolution.phase,
        source=resolution.source,
        confirmed=any(s.source != Witness.NOTIFICATION for s in statements)
        or any(event.trust == Trust.CONFIRMED for event in facts.events),
        contested=resolution.contested,
        overturned=resolution.overturned,
        money_conflict=_money_conflict(facts, statements),
        not_found=False,
        happened_at=snapshot.changed_at or opened_at or heard_at,
        first_seen_at=min(statement.heard_at for statement in statements),
    )
    _note_witnesses(state, facts, statements)
    return state


def _statements(provider: Provider, facts: Facts) -> list[Statement]:
    said = [
        (e.snapshot, Witness.NOTIFICATION.value, e.received_at, None)
        for e in facts.events
        if e.counts
    ]
    observed = [
        (o.snapshot, o.source, o.observed_at, None if o.source == Witness.STATEMENT else o.asked_at)
        for o in facts.observations
        if o.outcome == Outcome.FOUND
    ]
    return [
        Statement(snapshot, provider.phase(snapshot.kind, snapshot.status), source, heard, asked)
        for snapshot, source, heard, asked in (*said, *observed)
    ]


def _money_conflict(facts: Facts, statements: Sequence[Statement]) -> bool:
    if len(facts.events) + len(facts.observations) == 1:
        return False
    settled_at = max((s.asked_at for s in statements if s.asked_at), default=None)
    if any(e.conflict and (not settled_at or e.received_at > settled_at) for e in facts.events):
        return True
    if statements[0].snapshot.kind in MOVABLE:
        return False
    # An inquiry settles what notifications said before it, but not what a statement booked.
    open_to_doubt = [
        s.snapshot
        for s in statements
        if not settled_at or s.heard_at > settled_at or s.asked_at == settled_at
        or s.source == Witness.STATEMENT
    ]  # fmt: skip
    # An unfinished transfer of a whole balance does not know its amount yet.
    amounts = {(s.status, s.amount) for s in open_to_doubt if s.amount is not None}
    currencies = {s.currency for s in open_to_doubt if s.currency}
    return len(amounts) > len({status for status, _ in amounts}) or len(currencies) > 1


def _note_witnesses(state: ObjectState, facts: Facts, statements: Sequence[Statement]) -> None:
    """What notifications and the provider's API each said, for showing side by side."""
    if notified := [s for s in statements if s.source == Witness.NOTIFICATION]:
        state.notified_status = resolve(notified).snapshot.status
        state.notified_at = max(statement.heard_at for statement in notified)
    for observation in facts.observations:
        if observation.source == Witness.STATEMENT:
            state.provider_status = state.provider_status or observation.snapshot.status
            continue
        state.asked_at = observation.asked_at
        state.check_outcome, state.check_failure = observation.outcome, observation.failure
        if observation.outcome != Outcome.UNCHECKED:
            state.provider_status = observation.snapshot.status
            state.answered_at = observation.observed_at
            denies_all = not state.notified_at or state.notified_at <= observation.asked_at
            state.not_found = observation.outcome == Outcome.NOT_FOUND and denies_all
