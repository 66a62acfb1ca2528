"""Checks the result that reconciliation gives each order."""

from datetime import datetime, timedelta
from decimal import Decimal

from tests.simulation.arithmetic import PAID, agree, money_in
from tests.simulation.history import names

# This is long enough to read the shop, make an inquiry, and let a difference settle.
KNOWN_AFTER = timedelta(minutes=30)


def judge(scene, must_tell):
    rows = {(row["account"], row["id"]): row for row in scene.world.rows("orders")}
    scene.faults["judged: matches"] += len(rows)
    for order in scene.history.orders.values():
        row = rows.pop(("shop", order.number), None)
        if row and not _is_true(scene, order, row):
            yield f"false match: order {order.number} is {row['result']}: {row['reason']}"
        is_open = row is None or row["result"] == "unchecked"
        if must_tell and is_open and is_knowable(scene, order):
            yield f"needless doubt: order {order.number} is unchecked: {row and row['reason']}"
    yield from _known_by_file(scene, rows)


def _is_true(scene, order, row):
    if row["result"] == "matched":
        times = (row["shop_as_of"], row["answered_at"])
        shop_as_of, answered_at = (time and datetime.fromisoformat(time) for time in times)
        return can_agree(scene, order, shop_as_of, answered_at)
    if row["result"] == "mismatched":
        return can_differ(scene, order)
    return row["result"] == "unchecked" or order.payment_method != "waffo"


def can_agree(scene, order, shop_as_of, answered_at=None):
    """Whether "matched" can be true. For an unpaid order, no attempt may have paid it."""
    if order.payment_method != "waffo":
        return False
    history, beliefs = scene.history, scene.beliefs
    covered = min(filter(None, (shop_as_of, answered_at)), default=order.created_at)
    paid = paid_by(scene, order, covered)
    for belief in beliefs.of_objects(history.objects_of(order)):
        money = money_in(belief)
        # If paydesk shows an attempt as open, it claims nothing about how that attempt ends.
        if money.payments or all(payment in belief for payment in paid):
            in_shop = beliefs.of_order(order.number, shop_as_of)
            if any(state and agree(state, money) for state in in_shop):
                return True
    return False


def can_differ(scene, order):
    return order.payment_method == "waffo" and any(
        state and not agree(state, money_in(belief))
        for belief in scene.beliefs.of_objects(scene.history.objects_of(order))
        for state in scene.beliefs.of_order(order.number)
    )


def paid_by(scene, order, time):
    payments = scene.history.payments_of(order)
    return [each for each in payments if each.status == PAID and each.updated_at <= time]


def is_knowable(scene, order):
    """Whether nothing has changed lately, and it is paid or the shop names every attempt."""
    history, long_ago = scene.history, scene.world.clock() - KNOWN_AFTER
    ids = (order.number, *(each.id for each in history.objects_of(order)))
    if any(history.states[id_][-1].since > long_ago for id_ in ids):
        return False
    payments = history.payments_of(order)
    all_named = payments and all(names(order, payment) for payment in payments)
    return bool(all_named or paid_by(scene, order, long_ago) or order.payment_method != "waffo")


def _known_by_file(scene, rows):
    """Checks that orders known only from files are as the last file in force has them."""
    filed = {
        (file.account, number): state
        for file in scene.reach.files
        if file.kind == "orders"
        for number, state in file.rows.items()
        if number not in scene.history.orders
    }
    for key in sorted(rows.keys() | filed.keys()):
        row, state = rows.get(key), filed.get(key)
        if not (row and state) or (row["status"], Decimal(row["amount"])) != state[:2]:
            yield f"false order: {key} is {row and (row['status'], row['amount'])}, not {state}"
        elif row["result"] == "matched" and not _transfer_agrees(scene, row["id"], state):
            yield f"false match: order {row['id']} is matched: {row['reason']}"


def _transfer_agrees(scene, number, order):
    for state in scene.beliefs.of_object(number):
        moved = state.amount if state and state.status == "SUCCESS" else 0
        if state and moved == (order.amount if order.status == "completed" else 0):
            return True
    return False
