"""How a chargeback's status and deadline changed."""

from dataclasses import dataclass
from datetime import datetime

from services.domain.disputes import is_answerable
from services.domain.provenance import InquiryOutcome, StatusSource
from services.state.objects.facts import Facts


@dataclass(frozen=True)
class StatusChange:
    # Chargebacks carry no update time, so this is when paydesk heard of it.
    heard_at: datetime
    source: str
    status: str | None
    due_at: datetime | None
    is_answerable: bool


def changes_of(facts: Facts) -> list[StatusChange]:
    """Oldest first, without repetitions."""
    said = [
        (e.received_at, StatusSource.NOTIFICATION.value, e.snapshot)
        for e in facts.events
        if e.counts
    ]
    said += [
        (o.observed_at, o.source, o.snapshot)
        for o in facts.observations
        if o.outcome == InquiryOutcome.FOUND
    ]
    changes: list[StatusChange] = []
    status, due_at = None, None
    for heard_at, source, snapshot in sorted(said, key=lambda each: each[0]):
        before = status, due_at
        status, due_at = snapshot.status or status, snapshot.due_at or due_at
        due_at = due_at if is_answerable(snapshot) else None
        if (status, due_at) != before or not changes:
            changes.append(StatusChange(heard_at, source, status, due_at, is_answerable(snapshot)))
    return changes


def moved_from(facts: Facts, due_at: datetime | None) -> datetime | None:
    others = (c.due_at for c in reversed(changes_of(facts)) if c.due_at not in {None, due_at})
    return next(others, None)
