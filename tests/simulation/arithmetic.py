"""Computes an order's money without the product's code, so that a fault there is not repeated."""

from decimal import Decimal
from typing import NamedTuple

from services.demo.sandbox.waffo.objects import Chargeback, Payment, Refund
from tests.simulation.stripe_records import StripeDispute, StripePayment, StripeRefund

PAYMENTS = (Payment, StripePayment)
REFUNDS = (Refund, StripeRefund)
DISPUTES = (Chargeback, StripeDispute)

# Waffo's status words are in capitals, and Stripe's are not.
PAID = {"PAY_SUCCESS", "succeeded"}
DECLINED = {"ORDER_CLOSE", "payment_failed", "canceled"}
# In these, no money is on its way.
NOT_CHARGED = {*DECLINED, "requires_payment_method", "requires_action"}
REFUNDED = {"ORDER_PARTIALLY_REFUNDED", "ORDER_FULLY_REFUNDED", "succeeded"}
BEING_REFUNDED = {"REFUND_IN_PROGRESS", "pending"}
REFUND_FAILED = {"failed"}
REOPENED = "SECOND_CYCLE_RESPONSE_REQUIRED"
OPEN_DISPUTE = {"ACTION_REQUIRED", "UNDER_REVIEW", REOPENED, "needs_response", "under_review"}
LOST, WON = {"CASE_LOST", "lost"}, {"CASE_WON", "won"}
PAID_IN_SHOP = {"processing", "completed", "refunded"}


class Money(NamedTuple):
    payments: int
    # These describe the successful payments. No story pays one order in two currencies.
    currency: str | None
    taken: Decimal
    refunded: Decimal
    being_refunded: Decimal
    refund_failed: Decimal
    disputed: Decimal
    lost: Decimal

    @property
    def kept(self):
        return self.taken - self.refunded - self.lost


def money_in(belief):
    paid = {
        each: s for each, s in belief.items() if isinstance(each, PAYMENTS) and s.status in PAID
    }

    def total(kind, statuses):
        return sum(
            state.amount
            for each, state in belief.items()
            if isinstance(each, kind) and each.payment in paid and state.status in statuses
            if kind is REFUNDS or is_in_force(each, belief)
        )

    taken = sum(state.amount for state in paid.values())
    return Money(
        payments=len(paid),
        currency=next((state.currency for state in paid.values()), None),
        taken=taken,
        refunded=total(REFUNDS, REFUNDED),
        being_refunded=total(REFUNDS, BEING_REFUNDED),
        refund_failed=total(REFUNDS, REFUND_FAILED),
        disputed=total(DISPUTES, OPEN_DISPUTE),
        # The loss is capped because a wrong statement can make a payment seem smaller than its
        # dispute.
        lost=min(total(DISPUTES, LOST), taken),
    )


def is_in_force(case, belief):
    """A second cycle replaces the first, except that a loss stands while the second is open."""
    first = case.first_cycle or case
    second = next((c for c in belief if getattr(c, "first_cycle", None) is first), None)
    if second is None or first not in belief:
        return True
    first_stands = belief[first].status in LOST and belief[second].status in OPEN_DISPUTE
    return (case is first) == first_stands


def agree(order, money):
    """Whether the shop's state of an order and the provider's money say the same."""
    if order.status not in PAID_IN_SHOP:
        return money.kept == 0
    if money.currency != order.currency:
        return False
    # A shop may book a lost dispute as a refund, or not at all.
    books_refunds = money.refunded <= order.refunded <= money.refunded + money.lost
    return books_refunds and (money.taken == order.amount or money.kept == 0)
