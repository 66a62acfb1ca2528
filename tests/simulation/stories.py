"""What happens at the providers and in the shop. A story yields where time may pass."""

from datetime import timedelta
from decimal import Decimal

LOSS = 0.2


class Market:
    def __init__(self, scene, plan):
        world = scene.world
        self.scene, self.plan, self.random = scene, plan, scene.random
        self.waffo, self.sixmm, self.woo = world.waffo, world.sixmm, world.woo
        self.stripe = world.stripe
        self._unnamed = set()

    def perhaps_lost(self):
        return {"lose": not self.plan.is_healthy and self.random.random() < LOSS}

    def order(self, **more):
        amount, currency = self.random.choice([("4800", "JPY"), ("19.90", "USD"), ("1.250", "KWD")])
        order = self.woo.create_order(amount, currency, **more)
        if self.random.random() < self.plan.unnamed:
            self._unnamed.add(order)
        return order

    def keeps_references(self, order):
        return order not in self._unnamed

    def reference(self, order, record):
        """Returns the reference that the shop keeps for a payment or refund, if it keeps one."""
        return record.request_id if self.keeps_references(order) else None

    def pay(self, order, status="PAY_SUCCESS", amount=None, currency=None):
        payment = self.waffo.create_payment(
            amount or order.total,
            currency or order.currency,
            status=status,
            order_id=order.number,
            **self.perhaps_lost(),
        )
        self.woo.update_order(order, payment_request_id=self.reference(order, payment))
        return payment

    def sell(self, **wrong):
        order = self.order()
        payment = self.pay(order, **wrong)
        return self.woo.update_order(order, "processing"), payment

    def plant(self, kind, order_id):
        self.scene.planted.append((kind, order_id))

    def allow(self, kind, order_id):
        """Allows an exception that opens for a while, for a difference that later goes away."""
        self.scene.passing.add((kind, order_id))


def sale_in_steps(market):
    order = market.order()
    payment = market.pay(order, "AUTHORIZATION_REQUIRED")
    for status in ("AUTHED_WAITING_CAPTURE", "PAY_SUCCESS"):
        for _ in range(market.random.randrange(4)):
            yield
        market.waffo.advance_payment(payment, status, **market.perhaps_lost())
    market.woo.update_order(order, "processing")


def second_attempt(market):
    """The customer may leave the first one open."""
    order = market.order()
    market.pay(order, market.random.choice(["ORDER_CLOSE", "AUTHORIZATION_REQUIRED"]))
    yield
    market.pay(order)
    market.allow("recorded_not_paid", order.number)
    market.allow("paid_not_recorded", order.number)
    yield
    market.woo.update_order(order, "processing")


def declined(market):
    order = market.order()
    yield
    market.pay(order, "ORDER_CLOSE")


def paid_in_parts(market):
    order = market.order()
    first = market.pay(order, amount=(order.total * Decimal("0.4")).quantize(order.total))
    # Until paydesk knows the order's total, it holds the second part as a second payment.
    for kind in ("amount_mismatch", "paid_not_recorded", "double_payment"):
        market.allow(kind, order.number)
    yield
    market.pay(order, amount=order.total - Decimal(first.amount))
    market.woo.update_order(order, "processing")


def paid_another_way(market):
    order = market.order(payment_method="paypal" if market.plan.has_stripe else "stripe")
    yield
    market.woo.update_order(order, "completed", transaction_id=f"pi_{order.number}")


def abandoned(market):
    order = market.order()
    payment = market.pay(order, "AUTHORIZATION_REQUIRED")
    yield
    market.waffo.advance_payment(payment, "ORDER_CLOSE", **market.perhaps_lost())
    market.woo.update_order(order, "cancelled")


def refunded(market):
    order, payment = market.sell()
    yield
    amount = market.random.choice([order.total, (order.total / 2).quantize(order.total)])
    refund = market.waffo.create_refund(
        payment, amount, status="REFUND_IN_PROGRESS", **market.perhaps_lost()
    )
    if market.random.random() < 0.5:
        yield
    market.waffo.advance_refund(refund, **market.perhaps_lost())
    market.woo.refund_order(order, amount, refund_request_id=market.reference(order, refund))


def disputed(market):
    _, payment = market.sell()
    yield
    case = market.waffo.create_chargeback(payment, **market.perhaps_lost())
    for status in ("UNDER_REVIEW", market.random.choice(["CASE_WON", "CASE_LOST"])):
        yield
        market.waffo.advance_chargeback(case, status, **market.perhaps_lost())


def lost_dispute(market):
    """The shop fails the order, or books the loss as a refund."""
    order, payment = market.sell()
    yield
    case = market.waffo.create_chargeback(payment, **market.perhaps_lost())
    yield
    market.waffo.advance_chargeback(case, "CASE_LOST", **market.perhaps_lost())
    market.woo.update_order(order, market.random.choice(["failed", "refunded"]))
    market.allow("paid_not_recorded", order.number)


def reopened_dispute(market):
    _, payment = market.sell()
    case = market.waffo.create_chargeback(payment, **market.perhaps_lost())
    yield
    market.waffo.advance_chargeback(case, "CASE_WON", **market.perhaps_lost())
    yield
    again = {"deadline": case.deadline + timedelta(days=1), **market.perhaps_lost()}
    market.waffo.advance_chargeback(case, "SECOND_CYCLE_RESPONSE_REQUIRED", **again)
    yield
    outcome = market.random.choice(["CASE_WON", "CASE_LOST"])
    market.waffo.advance_chargeback(case, outcome, **market.perhaps_lost())


def second_cycle(market):
    """Here the provider opens a new case, which points to the first."""
    _, payment = market.sell()
    outcomes = market.random.choices(["CASE_WON", "CASE_LOST"], k=2)
    case = None
    for outcome in outcomes:
        yield
        case = market.waffo.create_chargeback(payment, first_cycle=case, **market.perhaps_lost())
        yield
        market.waffo.advance_chargeback(case, outcome, **market.perhaps_lost())


def subscribed(market):
    subscription = market.waffo.create_subscription()
    yield
    market.waffo.renew(subscription, "ORDER_CLOSE")
    yield
    market.waffo.retry_renewal(subscription)
    yield
    market.waffo.cancel_subscription(subscription, **market.perhaps_lost())
    for payment in market.waffo.books.payments.values():
        if payment.subscription is subscription:
            # A statement's row does not say that it is a subscription's, until an inquiry does.
            market.allow("unlinked_reference", payment.order_id)


def deposit(market):
    transfer = market.sixmm.create_transfer(status="PROCESSING")
    yield
    outcome = market.random.choice(["SUCCESS", "FAILED"])
    market.sixmm.advance_transfer(transfer, outcome, **market.perhaps_lost())


def reversed_deposit(market):
    transfer = market.sixmm.create_transfer()
    if market.random.random() < 0.5:
        yield
    market.sixmm.reverse(transfer)


def dead_deposit(market):
    yield
    market.plant("transfer_dead", market.sixmm.create_transfer(status="DEAD").order_no)


def paid_not_recorded(market):
    order = market.order()
    yield
    market.pay(order)
    market.plant("paid_not_recorded", order.number)


def recorded_not_paid(market):
    yield
    market.plant("recorded_not_paid", market.sell(status="ORDER_CLOSE")[0].number)


def wrong_amount(market):
    yield
    market.plant("amount_mismatch", market.sell(amount=Decimal(7))[0].number)


def wrong_currency(market):
    yield
    order = market.woo.create_order("19.90", "USD", status="processing")
    market.pay(order, currency="HKD")
    market.plant("currency_mismatch", order.number)


def paid_twice(market):
    order, _ = market.sell()
    yield
    market.pay(order)
    market.plant("double_payment", order.number)


def money_for_no_order(market):
    yield
    market.plant("unlinked_reference", market.waffo.create_payment().order_id)


def refund_at_provider_only(market):
    order, payment = market.sell()
    yield
    market.waffo.create_refund(payment)
    market.plant("unexpected_refund", order.number)


def refund_in_shop_only(market):
    order, _ = market.sell()
    yield
    market.woo.refund_order(order, refund_request_id=f"never-sent-{order.number}")
    market.plant("refund_not_at_provider", order.number)


ORDINARY = (
    *(sale_in_steps, second_attempt, second_attempt, declined, abandoned, paid_in_parts),
    *(paid_another_way, refunded, disputed, lost_dispute, reopened_dispute, second_cycle),
    *(subscribed, deposit, reversed_deposit),
)
PLANTED = (
    *(paid_not_recorded, recorded_not_paid, wrong_amount, wrong_currency, paid_twice),
    *(money_for_no_order, refund_at_provider_only, refund_in_shop_only, dead_deposit),
)
