"""Scenarios at a wallet that paydesk knows only by its statements."""

from decimal import Decimal

from services.demo.history import History, Scenario, ago
from services.demo.imports import store_statement
from services.demo.market import WALLET_METHOD, Highlight
from services.demo.sandbox.woocommerce.objects import Order
from services.demo.scenarios.staff import FINANCE
from services.domain.objects import Kind, Snapshot

FEE = Decimal("0.035")


def _sell(history: History) -> Order:
    market = history.market
    return market.woo.update_order(market.place_order("JPY", WALLET_METHOD), "processing")


def _as_booked(order: Order) -> Snapshot:
    fee = (order.total * FEE).quantize(order.total)
    return Snapshot(
        Kind.PAYMENT,
        f"WL-{order.id}",
        "succeeded",
        order.total,
        order.currency,
        order_id=str(order.id),
        changed_at=order.paid_at,
        details={"fee_amount": str(fee), "fee_currency": order.currency},
    )


def sales_and_statement(history: History) -> Scenario:
    """The statement ends five days ago. It lacks one older order, and cannot have a newer one."""
    highlights, paid = history.market.highlights, []
    for days in (28.3, 22.7, 17.4, 13.6, 7.7):
        yield ago(days)
        paid.append(_sell(history))
        highlights[Highlight.ON_STATEMENT] = str(paid[-1].id)
    highlights[Highlight.NOT_ON_STATEMENT] = str(paid.pop(-2).id)
    yield ago(4.6)
    covered = history.stage.start, history.present - ago(5)
    store_statement(history.desk, "wallet", map(_as_booked, paid), complete=covered, actor=FINANCE)
    yield ago(2.3)
    highlights[Highlight.AFTER_STATEMENT] = str(_sell(history).id)


SCENARIOS = (sales_and_statement,)
