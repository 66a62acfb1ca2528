"""What Waffo's status words mean, and which may follow which. Any other word is unknown."""

from datetime import timedelta

from services.domain.objects import Kind, Phase, Snapshot
from services.domain.transitions import OUTCOMES_ARE_FINAL, Transitions

PHASES: dict[str, dict[str, Phase]] = {
    Kind.PAYMENT: {
        "INIT": Phase.PENDING,
        "PAY_IN_PROGRESS": Phase.PENDING,
        "AUTHORIZATION_REQUIRED": Phase.PENDING,
        "AUTHED_WAITING_CAPTURE": Phase.AUTHORISED,
        "CAPTURE_IN_PROGRESS": Phase.AUTHORISED,
        "PAY_SUCCESS": Phase.SUCCEEDED,
        "ORDER_CLOSE": Phase.FAILED,
    },
    Kind.REFUND: {
        "REFUND_IN_PROGRESS": Phase.PENDING,
        "ORDER_PARTIALLY_REFUNDED": Phase.SUCCEEDED,
        "ORDER_FULLY_REFUNDED": Phase.SUCCEEDED,
        "ORDER_REFUND_FAILED": Phase.FAILED,
    },
    Kind.SUBSCRIPTION: {
        "AUTHORIZATION_REQUIRED": Phase.PENDING,
        "IN_PROGRESS": Phase.PENDING,
        "ACTIVE": Phase.ACTIVE,
        "CLOSE": Phase.ENDED,
        "EXPIRED": Phase.ENDED,
        "MERCHANT_CANCELLED": Phase.ENDED,
        "USER_CANCELLED": Phase.ENDED,
        "CHANNEL_CANCELLED": Phase.ENDED,
        "PLATFORM_CANCELLED": Phase.ENDED,
    },
    Kind.PLAN_CHANGE: {
        "AUTHORIZATION_REQUIRED": Phase.PENDING,
        "IN_PROGRESS": Phase.PENDING,
        "SUCCESS": Phase.SUCCEEDED,
        "CLOSED": Phase.FAILED,
    },
    # Reported by integrators; Waffo's own spec lists no chargeback statuses.
    Kind.CHARGEBACK: {
        "ACTION_REQUIRED": Phase.NEEDS_EVIDENCE,
        "EVIDENCE_REQUIRED": Phase.NEEDS_EVIDENCE,
        "SECOND_CYCLE_RESPONSE_REQUIRED": Phase.NEEDS_EVIDENCE,
        "ESCALATE_TO_2ND_CYCLE": Phase.NEEDS_EVIDENCE,
        "UNDER_REVIEW": Phase.UNDER_REVIEW,
        "CASE_WON": Phase.WON,
        "CANCELED": Phase.WITHDRAWN,
        "SETTLED": Phase.WITHDRAWN,
        "CASE_LOST": Phase.LOST,
        "ACCEPTED": Phase.LOST,
        "EXPIRED": Phase.LOST,
    },
    Kind.TOKEN: {"UNVERIFIED": Phase.PENDING},
    Kind.PAYOUT: {
        "IN_PROGRESS": Phase.PENDING,
        "SUCCESS": Phase.SUCCEEDED,
        "FAILURE": Phase.FAILED,
    },
}

# Waffo charges a failed period again under the same id. The subscription's daily answer lists
# its payments, so they need no inquiries of their own.
_RENEWAL = Transitions(after_failure=frozenset({Phase.SUCCEEDED}), followed_for=timedelta(0))
_CHARGEBACK = Transitions(
    reopening_statuses=frozenset({"SECOND_CYCLE_RESPONSE_REQUIRED", "ESCALATE_TO_2ND_CYCLE"})
)


def transitions_of(snapshot: Snapshot) -> Transitions:
    if snapshot.is_renewal:
        return _RENEWAL
    return _CHARGEBACK if snapshot.kind == Kind.CHARGEBACK else OUTCOMES_ARE_FINAL
