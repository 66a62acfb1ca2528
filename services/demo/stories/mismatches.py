"""Shop and provider disagree."""

from services.demo.history import History, Story, ago


def wrong_money(history: History) -> Story:
    market = history.market
    yield ago(8.5)
    order = market.place_order("JPY")
    market.pay(order, amount=str(order.total * 100))
    yield ago(5.2)
    market.pay(market.place_order("USD"), currency="HKD")


def paid_twice(history: History) -> Story:
    yield ago(2, hours=1)
    sale = history.market.sell("JPY")
    yield ago(2)
    history.market.pay(sale.order)


def marked_paid_by_mistake(history: History) -> Story:
    market = history.market
    yield ago(4.4)
    declined = market.pay(market.place_order("USD"), "ORDER_CLOSE")
    market.woo.update_order(declined.order, "completed")


def money_with_no_order(history: History) -> Story:
    yield ago(6.3)
    history.market.waffo.create_payment("8800", "JPY", order_id="PHONE-77")


def refunds_on_one_side(history: History) -> Story:
    market = history.market
    yield ago(10)
    in_portal, in_shop = market.sell("USD"), market.sell("JPY")
    yield ago(3.5)
    market.waffo.create_refund(in_portal.payment)
    market.woo.refund_order(in_shop.order, "1000", refund_request_id="refund-never-sent")


def transfers(history: History) -> Story:
    yield ago(3.2)
    history.market.transfer(booked_for="trader-fictional-9")
    yield ago(1.5)
    history.market.transfer("DEAD", booked="unpaid")


def order_with_no_reference(history: History) -> Story:
    yield ago(2.6)
    history.market.woo.update_order(history.market.place_order(), "processing")


STORIES = (
    wrong_money,
    paid_twice,
    marked_paid_by_mistake,
    money_with_no_order,
    refunds_on_one_side,
    transfers,
    order_with_no_reference,
)
