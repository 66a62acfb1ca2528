"""Things that happen to an order: each acts at the provider, and gives the shop's records."""

from datetime import timedelta

from tests.world import START

ALL_TIME = (START - timedelta(days=400), START + timedelta(days=400))


def pay(world, name, amount="100.00", currency="USD", **more):
    return world.waffo.create_payment(amount, currency, order_id=name, **more)


def settle(world, *records, account="shop", complete=ALL_TIME):
    """An hour on, import the shop's orders and let the worker do all that follows."""
    world.later(hours=1)
    world.import_orders(*records, account=account, complete=complete)
    world.work()


def paid_not_recorded(world, name):
    pay(world, name)
    return [world.order(name, "cancelled")]


def closed(world, name):
    pay(world, name, status="ORDER_CLOSE")
    return [world.order(name)]


def only_authorised(world, name):
    pay(world, name, status="AUTHED_WAITING_CAPTURE")
    return [world.order(name)]


def never_attempted(world, name):
    return [world.order(name, payment_request_id=f"request-{name}")]


def scaled_by_a_hundred(world, name):
    pay(world, name, "8000", "JPY")
    return [world.order(name, amount="80", currency="JPY")]


def wrong_currency(world, name):
    pay(world, name, currency="EUR")
    return [world.order(name)]


def paid_twice(world, name):
    pay(world, name)
    pay(world, name)
    return [world.order(name)]


def paid_here_and_by_bank(world, name):
    pay(world, name)
    return [world.order(name, payment_method="bacs")]


def no_order(world, name):
    pay(world, name)
    return []


def refunded_at_provider(world, name):
    world.waffo.create_refund(pay(world, name), "30.00")
    return [world.order(name, refunded="0")]


def wrong_currency_refunded(world, name):
    world.waffo.create_refund(pay(world, name, currency="EUR"))
    return [world.order(name)]


def refunded_in_shop(world, name):
    pay(world, name)
    return [world.order(name, refunded="30", refund_request_id=f"refund-{name}")]


FAULTS = {
    paid_not_recorded: "paid_not_recorded",
    closed: "recorded_not_paid",
    only_authorised: "recorded_not_paid",
    never_attempted: "recorded_not_paid",
    scaled_by_a_hundred: "amount_mismatch",
    wrong_currency: "currency_mismatch",
    paid_twice: "double_payment",
    paid_here_and_by_bank: "double_payment",
    no_order: "unlinked_reference",
    refunded_at_provider: "unexpected_refund",
    wrong_currency_refunded: "unexpected_refund",
    refunded_in_shop: "refund_not_at_provider",
}


def failed_then_paid(world, name):
    pay(world, name, status="ORDER_CLOSE")
    pay(world, name)
    return [world.order(name)]


def paid_by_bank(world, name):
    return [world.order(name, payment_method="Direct bank transfer")]


def abandoned_then_paid_by_bank(world, name):
    attempt = pay(world, name, status="ORDER_CLOSE")
    return [world.order(name, payment_method="bacs", payment_request_id=attempt.request_id)]


def zero_authorisation(world, name):
    pay(world, name, "0.00")
    pay(world, f"card-{name}", "0.00")
    pay(world, name)
    return [world.order(name)]


def payers_own_currency(world, name):
    pay(world, name, payer_amount="15230", payer_currency="JPY")
    return [world.order(name)]


def other_decimals(world, name):
    pay(world, name, "100")
    return [world.order(name, amount="100.00")]


def amount_that_floats_cut(world, name):
    pay(world, name, "2258.45")
    return [world.order(name, amount="2258.45")]


def renew_under(world, name, amount="10.00", currency="USD", **more):
    """A subscription whose second period repeats the order's id."""
    subscription = world.waffo.create_subscription(amount, currency, order_id=name, **more)
    pay(world, name, amount, currency, subscription=subscription, period=2)


def renewal(world, name):
    renew_under(world, name)
    return [world.order(name, amount="10.00")]


def renewal_after_free_trial(world, name):
    renew_under(world, name, first_payment=None, status="ACTIVE")
    return [world.order(name, amount="0")]


def refunded_duplicate(world, name):
    pay(world, name)
    world.waffo.create_refund(pay(world, name))
    return [world.order(name, refunded="0")]


def overpayment_refunded(world, name):
    world.waffo.create_refund(pay(world, name, "120.00"), "20.00")
    return [world.order(name, refunded="0")]


def refunded_on_both_sides(world, name):
    refund = world.waffo.create_refund(pay(world, name, "50.00"), "10.00")
    return [world.order(name, amount="50", refunded="10", refund_request_id=refund.request_id)]


def cancelled_and_refunded(world, name):
    world.waffo.create_refund(pay(world, name))
    return [world.order(name, "cancelled")]


def declined(world, name):
    attempt = pay(world, name, status="ORDER_CLOSE")
    return [world.order(name, "failed", payment_request_id=attempt.request_id)]


def paid_in_parts(world, name):
    pay(world, name, "20.00")
    pay(world, name, "29.00")
    return [world.order(name, amount="49.00")]


def lose_dispute(world, payment, amount=None):
    world.waffo.advance_chargeback(world.waffo.create_chargeback(payment, amount), "CASE_LOST")


def charged_back_and_failed(world, name):
    lose_dispute(world, pay(world, name))
    return [world.order(name, "failed")]


HARMLESS = [
    failed_then_paid,
    zero_authorisation,
    payers_own_currency,
    other_decimals,
    amount_that_floats_cut,
    renewal,
    renewal_after_free_trial,
    refunded_duplicate,
    overpayment_refunded,
    refunded_on_both_sides,
    cancelled_and_refunded,
    declined,
    paid_in_parts,
]
OTHER_METHODS = [paid_by_bank, abandoned_then_paid_by_bank]
