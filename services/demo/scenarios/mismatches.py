"""Scenarios in which the shop and the provider disagree."""

from decimal import Decimal
from functools import partial

from services.demo.history import History, Scenario, ago
from services.demo.imports import store_orders
from services.demo.scenarios.staff import FINANCE
from services.domain.orders import OrderRecord
from services.store.rows import Page
from services.workflows.imports.past import list_imports
from services.workflows.imports.withdrawing import withdraw


def wrong_money(history: History) -> Scenario:
    market = history.market
    yield ago(8.5)
    order = market.place_order("JPY")
    market.pay(order, amount=str(order.total * 100))
    yield ago(5.2)
    market.pay(market.place_order("USD"), currency="HKD")


def paid_twice(history: History) -> Scenario:
    yield ago(2, hours=1)
    sale = history.market.sell("JPY")
    yield ago(2)
    history.market.pay(sale.order)


def marked_paid_by_mistake(history: History) -> Scenario:
    market = history.market
    yield ago(4.4)
    declined = market.pay(market.place_order("USD"), "ORDER_CLOSE")
    market.woo.update_order(declined.order, "completed")


def money_with_no_order(history: History) -> Scenario:
    yield ago(6.3)
    history.market.waffo.create_payment("8800", "JPY", order_id="PHONE-77")


def refunds_on_one_side(history: History) -> Scenario:
    market = history.market
    yield ago(10)
    in_portal, in_shop = market.sell("USD"), market.sell("JPY")
    yield ago(3.5)
    market.waffo.create_refund(in_portal.payment)
    market.woo.refund_order(in_shop.order, "1000", refund_request_id="refund-never-sent")


def transfers(history: History) -> Scenario:
    yield ago(3.2)
    history.market.transfer(booked_for="trader-fictional-9")
    yield ago(1.5)
    history.market.transfer("DEAD", booked="unpaid")


def order_with_no_reference(history: History) -> Scenario:
    yield ago(2.6)
    history.market.woo.update_order(history.market.place_order(), "processing")


def second_attempt_unseen(history: History) -> Scenario:
    """The shop keeps no payment reference, so the trace must say that it cannot tell."""
    market = history.market
    yield ago(hours=1.5)
    order = market.place_order("USD")
    attempt = partial(market.waffo.create_payment, order.total, "USD", order_id=str(order.id))
    attempt(status="ORDER_CLOSE")
    yield ago(hours=1.4)
    attempt(lose=True)


def paid_in_two_parts(history: History) -> Scenario:
    market = history.market
    yield ago(11)
    order = market.woo.create_order("49.00", "USD", payment_method="waffo")
    for part in ("20.00", "29.00"):
        market.pay(order, amount=part)


def wrong_file_withdrawn(history: History) -> Scenario:
    yield ago(1.3)
    created_at = history.desk.clock() - ago(1)
    theirs = [OrderRecord(f"OUTLET-{n}", "paid", Decimal(4400), "JPY", created_at) for n in (1, 2)]
    store_orders(history.desk, "shop", theirs, actor=FINANCE)
    (imported,) = list_imports(history.desk, Page(size=1))
    yield ago(1.2)
    withdraw(history.desk, FINANCE, imported.id, "These were another fictional shop's orders")


SCENARIOS = (
    second_attempt_unseen,
    paid_in_two_parts,
    wrong_file_withdrawn,
    wrong_money,
    paid_twice,
    marked_paid_by_mistake,
    money_with_no_order,
    refunds_on_one_side,
    transfers,
    order_with_no_reference,
)
