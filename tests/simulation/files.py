"""Builds the CSV files that staff import, both correct and wrong, and records what each claims."""

import csv
import io
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from typing import NamedTuple

from tests.simulation.arithmetic import LOST, PAID, REFUNDED, WON
from tests.simulation.history import State
from tests.world import START

FEE_RATE = Decimal("0.03")
# A movement is booked at once, or at most this much later.
BOOKING_LAGS = (timedelta(0), timedelta(0), timedelta(minutes=40))
ORDER_COLUMNS = ("order_id", "status", "amount", "currency", "created_at", "paid_at", "refunded")


@dataclass
class File:
    kind: str
    account: str
    text: str
    # What each row claims, by its id.
    rows: dict
    is_wrong: bool
    options: dict = field(default_factory=dict)
    import_id: str | None = None


class Booking(NamedTuple):
    type: str
    # Negative where money leaves the merchant.
    amount: Decimal
    fee: Decimal
    currency: str
    at: datetime
    # This is the position, in the object's history, of the state that the row books.
    place: int


def statement(history, *, is_wrong=False):
    """Returns Waffo's statement so far. The wrong one maps the net column as amount."""
    now, objects = history.world.clock(), vars(history.world.waffo.books)
    rows, lines = {}, []
    for id_, row in _bookings(history):
        if row.at <= now:
            record = objects[f"{row.type}s"][id_]
            ids = (record.order_id, "") if row.type == "payment" else ("", record.payment.id)
            status = history.states[id_][row.place].status if row.type == "chargeback" else ""
            money = row.amount, row.fee, row.amount - row.fee, row.currency
            lines.append((id_, row.type, status, *ids, *money, row.at.isoformat()))
            rows[id_] = row._replace(amount=row.amount - row.fee) if is_wrong else row
    header = "transaction_id type status order_id payment_id Gross fee Takings currency time"
    options = {"columns": {"amount": "Takings" if is_wrong else "Gross"}, **_complete(now)}
    return File("statement", "shop", _csv(header.split(), lines), rows, is_wrong, options)


def _bookings(history):
    def booking(id_, type_, statuses, sign, fee_rate=0):
        if place := history.place_of(id_, statuses):
            state = history.states[id_][place]
            fee = (state.amount * fee_rate).quantize(state.amount)
            at = state.since + BOOKING_LAGS[int(id_[-4:]) % len(BOOKING_LAGS)]
            yield id_, Booking(type_, sign * state.amount, fee, state.currency, at, place)

    objects = vars(history.world.waffo.books)
    for id_ in objects["payments"]:
        yield from booking(id_, "payment", PAID, 1, FEE_RATE)
    for id_ in objects["refunds"]:
        yield from booking(id_, "refund", REFUNDED, -1)
    for id_, case in objects["chargebacks"].items():
        if case.first_cycle and case.first_cycle.status in LOST:
            yield from booking(id_, "chargeback", WON, 1)
        else:
            yield from booking(id_, "chargeback", LOST, -1)


def shop_orders(history, *, is_wrong=False):
    """Returns the shop's orders. In the wrong file, each amount is a hundred times too large."""
    rows = {number: history.states[number][-1] for number in history.orders}
    if is_wrong:
        rows = {number: state._replace(amount=state.amount * 100) for number, state in rows.items()}
    lines = [
        (*_order_line(number, rows[number], order.created_at), order.payment_method)
        for number, order in history.orders.items()
    ]
    return File("orders", "shop", _csv((*ORDER_COLUMNS, "payment_method"), lines), rows, is_wrong)


def orders_of_another_shop(history):
    now = history.world.clock()
    state = State("completed", Decimal("77.00"), "USD", paid_at=START)
    rows = {f"other-{now:%d%H%M%S}-{n}": state for n in range(2)}
    lines = [_order_line(number, state, START) for number in rows]
    return File("orders", "shop", _csv(ORDER_COLUMNS, lines), rows, is_wrong=True)


def deposit_orders(history, *, is_wrong=False):
    """Returns the 6MM account's orders. It has no shop, so files are their only source."""
    words = {"SUCCESS": "completed", "FAILED": "failed", "REVERSED": "refunded"}
    rows, lines = {}, []
    for number, transfer in history.objects["transfers"].items():
        amount = Decimal(transfer.amount) * (100 if is_wrong else 1)
        status = words.get(transfer.status, "pending")
        refunded = amount if status == "refunded" else Decimal(0)
        rows[number] = State(status, amount, transfer.currency, refunded)
        lines.append(_order_line(number, rows[number], transfer.created_at))
    return File("orders", "funds", _csv(ORDER_COLUMNS, lines), rows, is_wrong)


def portal_log(history, *, is_wrong=False):
    """Returns the log so far. Its times name no zone, and the wrong one is read as Tokyo time."""
    world = history.world
    rows = {each.object_id: each for each in world.waffo.notifications if each.attempts}
    text = world.waffo.portal_log_csv().replace("Z,", ",")
    zone = timezone(timedelta(hours=9 if is_wrong else 0))
    options = {"timezone": zone, **_complete(world.clock())}
    return File("log", "shop", text, dict.fromkeys(rows), is_wrong, options)


def _complete(now):
    return {"complete_from": START - timedelta(days=1), "complete_to": now}


def _order_line(number, state, created_at):
    times = created_at.isoformat(), state.paid_at.isoformat() if state.paid_at else ""
    return number, state.status, state.amount, state.currency, *times, state.refunded


def _csv(header, lines):
    text = io.StringIO()
    csv.writer(text).writerows([header, *lines])
    return text.getvalue()
