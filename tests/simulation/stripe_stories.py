"""What happens when the shop takes Stripe as well. A story yields where time may pass."""

from decimal import Decimal

METHOD = "stripe"
DECLINE = "insufficient_funds"


def _order(market):
    return market.order(payment_method=METHOD)


def _pay(market, order, **options):
    """Some checkouts keep the PaymentIntent's id from the start."""
    options |= {"order_id": order.number, **market.perhaps_lost()}
    payment = market.stripe.create_payment(order.total, order.currency, **options)
    if market.random.random() < 0.7 and market.keeps_references(order):
        market.woo.update_order(order, payment_request_id=payment.id)
    return payment


def _book(market, order, payment):
    """A shop that keeps a reference has the PaymentIntent's id or the charge's."""
    reference = market.random.choice([payment.id, payment.charge.id])
    kept = reference if market.keeps_references(order) else None
    market.woo.update_order(order, "processing", transaction_id=kept)


def _book_later(market, order, payment):
    market.allow("paid_not_recorded", order.number)
    yield
    _book(market, order, payment)


def _sell(market):
    order = _order(market)
    payment = _pay(market, order)
    _book(market, order, payment)
    return order, payment


def _choose(market, order, method):
    """The customer picks another payment method at the checkout."""
    order.payment_method = method
    market.woo.update_order(order)


def sale_in_steps(market):
    order = _order(market)
    status = market.random.choice(["requires_action", "processing", "requires_capture"])
    payment = _pay(market, order, status=status)
    for _ in range(market.random.randrange(3)):
        yield
    finish = market.stripe.capture_payment
    if status != "requires_capture":
        finish = market.stripe.attempt_payment
    finish(payment, **market.perhaps_lost())
    _book(market, order, payment)


def declined_then_paid(market):
    """All attempts have one id, and may fall in one second."""
    order = _order(market)
    payment = _pay(market, order, decline=DECLINE)
    for decline in market.random.choice([[None], [None], [DECLINE, None]]):
        for _ in range(market.random.randrange(3)):
            yield
        market.stripe.attempt_payment(payment, decline=decline, **market.perhaps_lost())
    yield from _book_later(market, order, payment)


def declined(market):
    order = _order(market)
    yield
    _pay(market, order, decline=DECLINE)


def abandoned(market):
    order = _order(market)
    payment = _pay(market, order, status="requires_payment_method")
    yield
    market.stripe.cancel_payment(payment, **market.perhaps_lost())
    market.woo.update_order(order, "cancelled")


def declined_at_waffo_paid_at_stripe(market):
    order = market.order()
    market.pay(order, "ORDER_CLOSE")
    yield
    _choose(market, order, METHOD)
    payment = _pay(market, order, decline=market.random.choice([None, DECLINE]))
    if payment.status != "succeeded":
        yield
        market.stripe.attempt_payment(payment, **market.perhaps_lost())
    yield from _book_later(market, order, payment)


def declined_at_both(market):
    order = market.order()
    market.pay(order, "ORDER_CLOSE")
    yield
    _choose(market, order, METHOD)
    _pay(market, order, decline=DECLINE)


def declined_at_stripe_paid_at_waffo(market):
    order = _order(market)
    _pay(market, order, decline=DECLINE)
    yield
    _choose(market, order, "waffo")
    market.pay(order)
    market.allow("paid_not_recorded", order.number)
    market.allow("recorded_not_paid", order.number)
    yield
    market.woo.update_order(order, "processing")


def _refund(market, order, payment, amount, status="succeeded"):
    refund = market.stripe.create_refund(payment, amount, status=status, **market.perhaps_lost())
    if status == "pending":
        yield
        market.stripe.advance_refund(refund, **market.perhaps_lost())
    reference = refund.id if market.keeps_references(order) else None
    market.woo.refund_order(order, amount, refund_request_id=reference)
    return refund


def _all_or_part(market, order):
    part = (order.total * Decimal("0.4")).quantize(order.total)
    return market.random.choice([order.total, part])


def refunded(market):
    order, payment = _sell(market)
    yield
    status = market.random.choice(["pending", "succeeded"])
    yield from _refund(market, order, payment, _all_or_part(market, order), status)


def disputed(market):
    _, payment = _sell(market)
    yield
    case = market.stripe.create_dispute(payment, **market.perhaps_lost())
    for status in ("under_review", market.random.choice(["won", "lost"])):
        yield
        market.stripe.advance_dispute(case, status, **market.perhaps_lost())


def refund_fails_late(market):
    order, payment = _sell(market)
    yield
    refund = yield from _refund(market, order, payment, _all_or_part(market, order))
    for _ in range(market.random.randint(1, 3)):
        yield
    market.stripe.advance_refund(refund, "failed", **market.perhaps_lost())
    market.plant("refund_not_at_provider", order.number)


def paid_at_both(market):
    if market.random.random() < 0.5:
        order, _ = market.sell()
        yield
        _pay(market, order)
    else:
        order, _ = _sell(market)
        yield
        market.pay(order)
    market.plant("double_payment", order.number)


def paid_not_recorded(market):
    order = _order(market)
    yield
    _pay(market, order)
    market.plant("paid_not_recorded", order.number)


def paid_at_waffo_declined_at_stripe(market):
    """The shop has not heard of the payment, so the customer tries another method."""
    order = market.order()
    market.pay(order)
    market.plant("paid_not_recorded", order.number)
    yield
    _choose(market, order, METHOD)
    _pay(market, order, decline=DECLINE)


def recorded_not_paid(market):
    """With no attempt and no reference, only Stripe's list can show that nothing was paid."""
    order = _order(market)
    if market.random.random() < 0.5:
        _pay(market, order, decline=DECLINE)
    yield
    market.woo.update_order(order, "processing")
    market.plant("recorded_not_paid", order.number)


def refund_at_provider_only(market):
    order, payment = _sell(market)
    yield
    market.stripe.create_refund(payment, **market.perhaps_lost())
    market.plant("unexpected_refund", order.number)


ORDINARY = (
    *(sale_in_steps, declined_then_paid, declined_then_paid, declined, declined_at_both, abandoned),
    *(refunded, disputed, declined_at_waffo_paid_at_stripe, declined_at_stripe_paid_at_waffo),
)
PLANTED = (
    *(refund_fails_late, paid_at_both, paid_not_recorded, recorded_not_paid),
    *(refund_at_provider_only, paid_at_waffo_declined_at_stripe),
)
