"""The things that exist at a provider, and what a source says about one."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

MAX_ID_LENGTH = 256


class Kind(StrEnum):
    PAYMENT = "payment"
    REFUND = "refund"
    TRANSFER = "transfer"
    REVERSAL = "reversal"
    SUBSCRIPTION = "subscription"
    PLAN_CHANGE = "plan_change"
    CHARGEBACK = "chargeback"
    TOKEN = "token"
    PAYOUT = "payout"
    WARNING = "warning"


class Phase(StrEnum):
    """What a provider's status word means."""

    UNKNOWN = "unknown"
    PENDING = "pending"
    AUTHORISED = "authorised"
    UNDETERMINED = "undetermined"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    REVERSED = "reversed"
    ACTIVE = "active"
    ENDED = "ended"
    NEEDS_EVIDENCE = "needs_evidence"
    UNDER_REVIEW = "under_review"
    WON = "won"
    WITHDRAWN = "withdrawn"
    LOST = "lost"
    NOTICE = "notice"


FINAL = frozenset({Phase.SUCCEEDED, Phase.FAILED, Phase.REVERSED})
CLOSED = FINAL | {Phase.ENDED, Phase.WON, Phase.WITHDRAWN, Phase.LOST, Phase.NOTICE}
EVIDENCE_DUE = frozenset({Phase.NEEDS_EVIDENCE, Phase.UNKNOWN})

# Kinds whose status can move back, so that only an inquiry tells the present.
MOVABLE = frozenset({Kind.SUBSCRIPTION, Kind.CHARGEBACK})
# Kinds that pay for an order.
TAKINGS = frozenset({Kind.PAYMENT, Kind.TRANSFER})
# Kinds that belong to a payment, and take their order from it.
OF_A_PAYMENT = frozenset({Kind.REFUND, Kind.CHARGEBACK})


class Ref(NamedTuple):
    """An object within an account."""

    kind: str
    id: str


class Lookup(NamedTuple):
    """How to ask a provider about an object: by its id, or by the merchant's request id."""

    kind: str
    value: str
    by_request: bool = False


@dataclass(slots=True)
class Snapshot:
    """What one source said about one object. None means that it did not say."""

    kind: str
    object_id: str | None = None
    status: str | None = None
    amount: Decimal | None = None
    currency: str | None = None
    order_id: str | None = None
    request_id: str | None = None
    payment_id: str | None = None
    subscription_id: str | None = None
    period: str | None = None
    direction: str | None = None
    # Plain as they come from a provider; the store keeps only their keyed hashes.
    user_id: str | None = None
    # A second id that is searchable but never shown: a card token, the provider's user id.
    private_id: str | None = None
    created_at: datetime | None = None
    changed_at: datetime | None = None
    due_at: datetime | None = None
    reason_code: str | None = None
    reason: str | None = None
    # Values that only some kinds have. Never personal data.
    details: dict[str, str] = field(default_factory=dict)
