"""A delivery, and the evidence for one."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from services.domain.retry_schedule import RetrySchedule

INFERRED_SLOT = "inferred"


class State(StrEnum):
    DELIVERED = "delivered"
    RETRYING = "retrying"
    FAILED = "failed"
    DELIVERED_ELSEWHERE = "delivered_elsewhere"
    NOT_SENT = "not_sent"


class Basis(StrEnum):
    OBSERVED = "observed"
    PROVIDER_LOG = "provider_log"
    INFERRED = "inferred"


@dataclass(slots=True)
class Delivery:
    kind: str
    object_id: str
    # This tells one object's deliveries apart.
    slot: str
    event_type: str
    status: str | None
    state: str
    basis: str
    estimated: bool
    # This is a lower bound, because attempts that never reached paydesk cannot be seen.
    attempts: int
    started_at: datetime
    # When a retrying delivery is taken to have finally failed.
    fails_at: datetime | None = None
    next_retry_at: datetime | None = None
    last_attempt_at: datetime | None = None
    stored: bool = False
    recovered: bool = False
    refusal: str | None = None
    log_as_of: datetime | None = None
    notify_url: str | None = None
    response_id: str | None = None
    http_status: int | None = None
    symptom: str | None = None

    @property
    def is_failing_though_stored(self) -> bool:
        """Whether paydesk stored the notification, but the provider's log counts the answer as a
        failure.
        """
        return self.stored and self.basis == Basis.PROVIDER_LOG

    @property
    def is_only_claimed(self) -> bool:
        """The only evidence of the delivery is requests that were refused."""
        return (
            self.refusal is not None
            and self.basis == Basis.OBSERVED
            and not (self.stored or self.recovered)
        )

    @property
    def is_listed(self) -> bool:
        """Whether all that is known of it comes from the provider's list of events."""
        return self.basis == Basis.INFERRED and self.slot != INFERRED_SLOT

    def earliest_failure(self, schedule: RetrySchedule) -> datetime | None:
        """When the last attempt can be made at the earliest, if the schedule is known."""
        if self.state != State.RETRYING or not schedule.waits:
            return None
        last_attempt_at = self.started_at + sum(schedule.waits, timedelta())
        return max(last_attempt_at, self.next_retry_at or last_attempt_at)

    def state_at(self, at: datetime) -> str:
        return State.FAILED if self.fails_at and self.fails_at <= at else self.state


class ListedAs(StrEnum):
    """What the provider's list says of the delivery of an event. The values are stored."""

    # Some endpoint has not taken it.
    OWED = "owed"
    # No endpoint is waiting for it.
    NOT_OWED = "not_owed"
    # The same, for an event of the time that a restore has lost.
    TAKEN_BEFORE_RESTORE = "taken_before_restore"


@dataclass(slots=True)
class MissedEvent:
    """A row of `missed_events`."""

    identity: str
    listed_at: datetime
    sent_at: datetime
    standing: str
    subscribed: bool


@dataclass(slots=True)
class Notice:
    """One notification that arrived, was refused, or should have been sent."""

    slot: str
    event_type: str
    status: str | None
    # This is False for an intermediate status, such as an authorisation.
    is_last: bool
    # The provider's time of the change that it tells of.
    changed_at: datetime | None
    # When an inquiry showed that change, if nothing arrived.
    inferred_at: datetime | None = None
    first_arrived_at: datetime | None = None
    last_arrived_at: datetime | None = None
    acknowledged_at: datetime | None = None
    stored: bool = False
    accepted: int = 0
    refused: int = 0
    refusal: str | None = None
    # Its different bodies. The provider sent each as a notification of its own.
    versions: int = 0
    # What the provider's list of events says of it, if it has not arrived.
    missed: MissedEvent | None = None


@dataclass(slots=True)
class LogRow:
    kind: str
    object_id: str
    event_type: str
    succeeded: bool
    triggered_at: datetime
    next_retry_at: datetime | None
    notify_url: str | None
    response_id: str | None
    http_status: int | None
    symptom: str | None
    as_of: datetime
    batch_id: str


@dataclass(slots=True)
class Claim:
    """The refused requests that claim to be the same notification."""

    kind: str
    object_id: str
    identity: str
    type: str
    status: str | None
    changed_at: datetime | None
    reason: str
    first_at: datetime
    last_at: datetime
    attempts: int
    accepted_at: datetime | None
