"""What Stripe's status words mean, and which may follow which. Any other word is unknown."""

from datetime import timedelta

from services.domain.objects import Kind, Phase, Snapshot
from services.domain.transitions import OUTCOMES_ARE_FINAL, Transitions

# Stripe says `requires_payment_method` both of a new PaymentIntent and of a declined one. paydesk
# names the second after the event that announces it.
DECLINED = "payment_failed"

PHASES: dict[str, dict[str, Phase]] = {
    Kind.PAYMENT: {
        "processing": Phase.PENDING,
        "requires_payment_method": Phase.PENDING,
        "requires_confirmation": Phase.PENDING,
        "requires_action": Phase.PENDING,
        "requires_capture": Phase.AUTHORISED,
        "succeeded": Phase.SUCCEEDED,
        # Only a charge without a PaymentIntent ends like this.
        "failed": Phase.FAILED,
        DECLINED: Phase.FAILED,
        "canceled": Phase.FAILED,
    },
    Kind.REFUND: {
        "pending": Phase.PENDING,
        "requires_action": Phase.PENDING,
        "succeeded": Phase.SUCCEEDED,
        "failed": Phase.FAILED,
        "canceled": Phase.FAILED,
    },
    Kind.SUBSCRIPTION: {
        "incomplete": Phase.PENDING,
        "active": Phase.ACTIVE,
        "trialing": Phase.ACTIVE,
        "past_due": Phase.OVERDUE,
        "unpaid": Phase.OVERDUE,
        "paused": Phase.PAUSED,
        "canceled": Phase.ENDED,
        "incomplete_expired": Phase.ENDED,
    },
    Kind.CHARGEBACK: {
        "needs_response": Phase.NEEDS_EVIDENCE,
        "warning_needs_response": Phase.NEEDS_EVIDENCE,
        "appeal_needs_response": Phase.NEEDS_EVIDENCE,
        "under_review": Phase.UNDER_REVIEW,
        "warning_under_review": Phase.UNDER_REVIEW,
        "appeal_under_review": Phase.UNDER_REVIEW,
        "won": Phase.WON,
        "warning_closed": Phase.WITHDRAWN,
        "prevented": Phase.WITHDRAWN,
        "lost": Phase.LOST,
    },
}

# Stripe's list of events shows every later change, so no outcome is followed by inquiries.
_NOT_FOLLOWED = timedelta(0)
_OPEN_INTENT = Transitions(
    after_failure=frozenset({Phase.PENDING, Phase.AUTHORISED, Phase.SUCCEEDED}),
    followed_for=_NOT_FOLLOWED,
    amount_can_change=True,
    awaiting_customer=frozenset(
        {"requires_payment_method", "requires_confirmation", "requires_action"}
    ),
)
# A bank can send a refund back. It then fails, or waits for the customer's bank details again.
_REFUND = Transitions(
    after_success=frozenset({Phase.FAILED, Phase.PENDING}), followed_for=_NOT_FOLLOWED
)
_DISPUTE = Transitions(reopening_statuses=frozenset({"appeal_needs_response"}))


def transitions_of(snapshot: Snapshot) -> Transitions:
    if snapshot.kind == Kind.PAYMENT:
        return OUTCOMES_ARE_FINAL if snapshot.status in {"failed", "canceled"} else _OPEN_INTENT
    if snapshot.kind == Kind.REFUND:
        return _REFUND
    return _DISPUTE if snapshot.kind == Kind.CHARGEBACK else OUTCOMES_ARE_FINAL
