"""A chargeback as the people who answer it see it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from services.domain.money import Money
from services.domain.objects import EVIDENCE_DUE, fee_in
from services.state.objects.state import ObjectState


class Urgency(StrEnum):
    """In the board's order."""

    UNKNOWN = "unknown"
    OVERDUE = "overdue"
    DAY = "day"
    THREE_DAYS = "three_days"
    LATER = "later"


# A chargeback has the first urgency whose limit is at least the time that is left.
TIME_LEFT = {
    Urgency.OVERDUE: timedelta(0),
    Urgency.DAY: timedelta(hours=24),
    Urgency.THREE_DAYS: timedelta(days=3),
}


class DisputeResponse(StrEnum):
    """What a person recorded. It never changes the provider's status."""

    CONTEST = "contest"
    ACCEPT = "accept"
    SUBMITTED = "submitted"


@dataclass(frozen=True)
class Chargeback:
    account: str
    state: ObjectState
    # This is None once no evidence is due, or the evidence has been submitted.
    urgency: Urgency | None
    internal_due_at: datetime | None
    # The deadline before the provider last moved it.
    moved_from: datetime | None
    # The provider should have sent a notification, but only polling found the chargeback.
    unannounced: bool
    exception_id: str | None
    owner: str | None
    # The latest response to the provider's present demand.
    response: DisputeResponse | None

    @property
    def id(self) -> str:
        return self.state.object_id

    @property
    def zone_assumed(self) -> bool:
        return self.state.details.get("due_zone") == "assumed"


def urgency_of(state: ObjectState, now: datetime) -> Urgency | None:
    if state.phase not in EVIDENCE_DUE:
        return None
    if state.due_at is None:
        return Urgency.UNKNOWN
    left = state.due_at - now
    return next((urgency for urgency, most in TIME_LEFT.items() if left <= most), Urgency.LATER)


def demand_of(state: ObjectState) -> str:
    """Identifies the provider's present demand for evidence. A new demand gives another value."""
    return f"{state.status} {state.due_at}"


def fee_of(state: ObjectState) -> Money | None:
    return fee_in(state.details)
