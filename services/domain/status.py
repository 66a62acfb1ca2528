"""An object's status as a function of the set of things said about it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime

from services.domain.objects import CLOSED, EVIDENCE_DUE, FINAL, MOVABLE, Kind, Phase, Snapshot

_NEVER = datetime.min.replace(tzinfo=UTC)
_FILLED = [f.name for f in fields(Snapshot) if f.name not in {"reason_code", "reason", "details"}]

# The transition table: a status gives way only to one further down. A chargeback's open
# statuses come in either order, so there the one that needs a person wins.
_PROGRESS = [
    Phase.NOTICE,
    Phase.PENDING,
    Phase.AUTHORISED,
    Phase.UNDER_REVIEW,
    Phase.UNKNOWN,
    Phase.NEEDS_EVIDENCE,
    Phase.UNDETERMINED,
    Phase.ACTIVE,
    Phase.ENDED,
    Phase.LOST,
    Phase.WITHDRAWN,
    Phase.WON,
    Phase.FAILED,
    Phase.SUCCEEDED,
    Phase.REVERSED,
]
RANK = {phase: rank for rank, phase in enumerate(_PROGRESS)}


@dataclass(slots=True)
class Statement:
    """A snapshot with its provenance. Only an answer to an inquiry has `asked_at`."""

    snapshot: Snapshot
    phase: Phase
    source: str
    heard_at: datetime
    asked_at: datetime | None = None


@dataclass(slots=True)
class Resolution:
    snapshot: Snapshot
    phase: Phase
    source: str
    # Contradicting final statuses that no inquiry has settled.
    contested: bool
    # An inquiry says that no money moved, against every notification.
    overturned: bool


def resolve(statements: Sequence[Statement], reopening: Collection[str] = ()) -> Resolution:
    """The order of `statements` does not matter, nor that in which notifications arrived.

    `reopening` has the statuses with which the provider opens a decided dispute again.
    """
    if len(statements) == 1:
        (only,) = statements
        return Resolution(only.snapshot, only.phase, only.source, False, False)
    standing = _standing(_without_earlier_verdicts(statements), reopening)
    demands = _new_demands(standing, reopening)
    winner = max(demands or standing, key=_precedence)
    snapshot = filled(winner.snapshot, statements)
    if winner.snapshot.status in reopening:
        # The deadline of an earlier cycle is not this one's.
        same_cycle = [s for s in statements if s.snapshot.status in reopening]
        snapshot.due_at = filled(winner.snapshot, same_cycle).due_at
    phases = {statement.phase for statement in statements if statement.asked_at is None}
    return Resolution(
        snapshot=snapshot,
        phase=winner.phase,
        source=winner.source,
        contested=_contested(winner, standing),
        overturned=winner.phase is Phase.FAILED and phases & FINAL == {Phase.SUCCEEDED},
    )


def _without_earlier_verdicts(statements: Sequence[Statement]) -> Sequence[Statement]:
    """A dispute that was decided twice has a later deadline in its later verdict."""
    if statements[0].snapshot.kind != Kind.CHARGEBACK:
        return statements
    last = max(
        (s.snapshot.due_at or _NEVER for s in statements if s.phase in CLOSED), default=_NEVER
    )
    return [
        s
        for s in statements
        if s.asked_at or s.phase not in CLOSED or (s.snapshot.due_at or last) == last
    ]


def _standing(statements: Sequence[Statement], reopening: Collection[str]) -> Sequence[Statement]:
    """Drop what the latest decisive inquiry has superseded."""
    movable = statements[0].snapshot.kind in MOVABLE
    answers = [
        (s.asked_at, s.heard_at, position)
        for position, s in enumerate(statements)
        if s.asked_at and (movable or s.phase in FINAL or s.snapshot.is_renewal)
    ]
    if not answers:
        return statements
    began, _, position = max(answers)
    latest = statements[position]
    later = [s for s in statements if s.heard_at > began and s is not latest]
    if latest.snapshot.kind == Kind.CHARGEBACK:
        # Cases have no update time, so whatever came after the inquiry may be news.
        return [latest, *later] if latest.snapshot.status in reopening else later or [latest]
    # No inquiry tells of a reversal, and a stale "in progress" takes no money back.
    kept = {Phase.REVERSED} if latest.phase in FINAL else {Phase.REVERSED, Phase.SUCCEEDED}
    return [latest, *later, *(s for s in statements if s.phase in kept)]


def _new_demands(standing: Sequence[Statement], reopening: Collection[str]) -> list[Statement]:
    """Demands for evidence that came after any verdict, as their status or deadline shows."""
    demands = [s for s in standing if s.phase in EVIDENCE_DUE]
    if by_status := [s for s in demands if s.snapshot.status in reopening]:
        return by_status
    judged = [s.snapshot.due_at for s in standing if s.phase in CLOSED and s.snapshot.due_at]
    if not judged or standing[0].snapshot.kind != Kind.CHARGEBACK:
        return []
    return [s for s in demands if (s.snapshot.due_at or _NEVER) > max(judged)]


def _precedence(statement: Statement) -> tuple[object, ...]:
    snapshot = statement.snapshot
    rank, changed_at = RANK[statement.phase], snapshot.changed_at or _NEVER
    if snapshot.kind == Kind.SUBSCRIPTION:
        # With no time to go by, an end is taken to be the last word.
        undated_end = snapshot.changed_at is None and statement.phase is Phase.ENDED
        order: tuple[object, ...] = (undated_end, changed_at, rank)
    else:
        order = (rank, changed_at)
    earliest_deadline = _NEVER - snapshot.due_at if snapshot.due_at else None
    return (
        *order,
        statement.asked_at or _NEVER,
        earliest_deadline is not None,
        earliest_deadline,
        repr(snapshot),
    )


def _contested(winner: Statement, standing: Sequence[Statement]) -> bool:
    if winner.phase not in {Phase.SUCCEEDED, Phase.REVERSED}:
        return False
    failures = [s for s in standing if s.phase is Phase.FAILED]
    if any(s.snapshot.is_renewal for s in standing):
        # A subscription's payment may fail and then succeed, but not the other way round.
        paid_at = winner.snapshot.changed_at
        return paid_at is not None and any(
            (s.snapshot.changed_at or _NEVER) > paid_at for s in failures
        )
    return bool(failures)


def filled(winner: Snapshot, statements: Sequence[Statement]) -> Snapshot:
    """The winner's snapshot, with what it leaves out taken from the others."""
    merged = replace(winner, details=dict(winner.details))
    for other in sorted(statements, key=_precedence, reverse=True):
        same_status = other.snapshot.status == merged.status
        for name in _FILLED:
            if getattr(merged, name) is None and (same_status or name != "changed_at"):
                setattr(merged, name, getattr(other.snapshot, name))
        if same_status or merged.kind == Kind.CHARGEBACK:
            merged.reason_code = merged.reason_code or other.snapshot.reason_code
            merged.reason = merged.reason or other.snapshot.reason
        merged.details = other.snapshot.details | merged.details
    return merged
