"""A subscription's billing."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from services.domain.money import Money, money
from services.domain.text import Message
from services.objects.state import ObjectState


class PeriodState(StrEnum):
    PAID = "paid"
    # An attempt failed, and the provider is not known to have given up.
    RETRYING = "retrying"
    CLOSED = "closed"
    # Listed as unpaid, with no failed attempt known.
    OPEN = "open"
    # It has an outcome, and nothing says which.
    UNKNOWN = "unknown"


class Level(StrEnum):
    SUSPEND = "suspend"
    CANCEL = "cancel"


class Standing(StrEnum):
    DUNNING = "dunning"
    UNPAID = "unpaid"
    RETRYING = "retrying"
    UNCLEAR = "unclear"
    ACTIVE = "active"
    STARTING = "starting"
    # Ended by a plan change, so the customer has stayed.
    REPLACED = "replaced"
    ENDED = "ended"


@dataclass(frozen=True)
class Attempt:
    payment_id: str
    at: datetime
    status: str | None
    phase: str
    reason_code: str | None
    reason: str | None
    notified: bool


@dataclass(frozen=True)
class Period:
    number: int
    state: PeriodState
    # Those that paydesk has seen, oldest first.
    attempts: list[Attempt]
    changed_at: datetime | None
    # Any notification told of it.
    notified: bool
    # An estimate from the configured terms.
    next_attempt_at: datetime | None


@dataclass(frozen=True)
class Arrears:
    # In a row, since the last paid period.
    failed_periods: int = 0
    # Those of them that a payment-first contract no longer billed, and when the last came due.
    unbilled: int = 0
    grew_at: datetime | None = None
    grows_at: datetime | None = None
    # Why the count may be wrong.
    doubt: Message | None = None


@dataclass(frozen=True)
class Subscription:
    account: str
    state: ObjectState
    periods: list[Period]
    arrears: Arrears
    dunning: Level | None
    # When it ended, or else when the provider says that it will.
    ends_at: datetime | None
    last_notified_at: datetime | None
    replaced: bool
    # Its successful charges.
    paid: list[ObjectState]
    paid_after_cancellation: list[ObjectState] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class SubscriptionRow:
    object_id: str
    account: str
    standing: str
    status: str | None
    phase: str
    amount: Decimal | None
    currency: str | None
    period: int | None
    failed_periods: int
    dunning: str | None
    doubt: Message | None
    next_charge_at: datetime | None
    next_attempt_at: datetime | None
    ends_at: datetime | None
    started_at: datetime

    @property
    def money(self) -> Money | None:
        return money(self.amount, self.currency)
