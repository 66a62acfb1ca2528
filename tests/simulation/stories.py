"""What happens at the providers and in the shop. A story yields where time may pass."""

from decimal import Decimal

LOSS = 0.2


class Market:
    def __init__(self, world, random):
        self.world, self.random = world, random
        self.waffo, self.sixmm, self.woo = world.waffo, world.sixmm, world.woo
        # The exceptions that must come of it: kind and order.
        self.planted = []

    def perhaps_lost(self):
        """For changes that an inquiry can bring to light."""
        return {"lose": self.random.random() < LOSS}

    def order(self):
        amount, currency = self.random.choice([("4800", "JPY"), ("19.90", "USD"), ("1.250", "KWD")])
        return self.woo.create_order(amount, currency)

    def pay(self, order, status="PAY_SUCCESS", amount=None, currency=None):
        payment = self.waffo.create_payment(
            amount or order.total,
            currency or order.currency,
            status=status,
            order_id=order.number,
            **self.perhaps_lost(),
        )
        self.woo.update_order(order, payment_request_id=payment.request_id)
        return payment

    def sell(self, **wrong):
        order = self.order()
        payment = self.pay(order, **wrong)
        return self.woo.update_order(order, "processing"), payment

    def plant(self, kind, order_id):
        self.planted.append((kind, order_id))


def sale_in_steps(market):
    order = market.order()
    payment = market.pay(order, "AUTHORIZATION_REQUIRED")
    for status in ("AUTHED_WAITING_CAPTURE", "PAY_SUCCESS"):
        if market.random.random() < 0.5:
            yield
        market.waffo.advance_payment(payment, status, **market.perhaps_lost())
    market.woo.update_order(order, "processing")


def second_attempt(market):
    order = market.order()
    market.pay(order, "ORDER_CLOSE")
    yield
    market.pay(order)
    market.woo.update_order(order, "processing")


def abandoned(market):
    order = market.order()
    payment = market.pay(order, "AUTHORIZATION_REQUIRED")
    yield
    market.waffo.advance_payment(payment, "ORDER_CLOSE", **market.perhaps_lost())
    market.woo.update_order(order, "cancelled")


def refunded(market):
    order, payment = market.sell()
    yield
    refund = market.waffo.create_refund(payment, status="REFUND_IN_PROGRESS", notify=False)
    market.waffo.advance_refund(refund, **market.perhaps_lost())
    market.woo.refund_order(order, refund_request_id=refund.request_id)


def disputed(market):
    _, payment = market.sell()
    yield
    case = market.waffo.create_chargeback(payment, **market.perhaps_lost())
    for status in ("UNDER_REVIEW", market.random.choice(["CASE_WON", "CASE_LOST"])):
        yield
        market.waffo.advance_chargeback(case, status, **market.perhaps_lost())


def subscribed(market):
    subscription = market.waffo.create_subscription()
    yield
    market.waffo.renew(subscription, "ORDER_CLOSE")
    yield
    market.waffo.retry_renewal(subscription)
    yield
    market.waffo.cancel_subscription(subscription, **market.perhaps_lost())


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
    *(sale_in_steps, sale_in_steps, second_attempt, abandoned, refunded, disputed, subscribed),
    *(deposit, reversed_deposit),
)
PLANTED = (
    *(paid_not_recorded, recorded_not_paid, wrong_amount, wrong_currency, paid_twice),
    *(money_for_no_order, refund_at_provider_only, refund_in_shop_only, dead_deposit),
)
