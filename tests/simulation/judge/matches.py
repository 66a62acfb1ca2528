"""Checks the result that reconciliation gives each order."""

from datetime import datetime, timedelta
from decimal import Decimal

from tests.simulation.arithmetic import PAID, PAID_IN_SHOP, agree, money_in
from tests.simulation.history import names
from tests.simulation.stripe_records import account_of

# This is long enough to read the shop, make an inquiry, and let a difference settle.
KNOWN_AFTER = timedelta(minutes=30)


def judge(scene, must_tell):
    rows = {}
    for row in scene.world.rows("orders"):
        key = "shop" if row["account"] in scene.shop_accounts else row["account"], row["id"]
        if rows.setdefault(key, row) is not row:
            yield f"false order: {key} is listed twice"
    scene.faults["judged: matches"] += len(rows)
    for order in scene.history.orders.values():
        row = rows.pop(("shop", order.number), None)
        if row and not _is_true(scene, order, row):
            yield f"false match: order {order.number} is {row['result']}: {row['reason']}"
        is_open = row is None or row["result"] == "unchecked"
        if must_tell and is_open and _is_comparable(scene, order):
            yield f"needless doubt: order {order.number} is unchecked: {row and row['reason']}"
    yield from _known_by_file(scene, rows)


def _is_true(scene, order, row):
    if row["result"] == "matched":
        times = (row["shop_as_of"], row["answered_at"])
        shop_as_of, answered_at = (time and datetime.fromisoformat(time) for time in times)
        return can_agree(scene, order, shop_as_of, answered_at)
    if row["result"] == "mismatched":
        return can_differ(scene, order)
    return row["result"] == "unchecked" or not scene.history.is_checked(order)


def can_agree(scene, order, shop_as_of, answered_at=None):
    """Whether "matched" can be true. For an unpaid order, no attempt may have paid it."""
    if not scene.history.is_checked(order):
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
    return scene.history.is_checked(order) and any(
        state and not agree(state, money_in(belief))
        for belief in scene.beliefs.of_objects(scene.history.objects_of(order))
        for state in scene.beliefs.of_order(order.number)
    )


def paid_by(scene, order, time):
    paid = [each for each in scene.history.payments_of(order) if each.status in PAID]
    return [each for each in paid if scene.history.paid_at(each) <= time]


def is_knowable(scene, order):
    """Whether nothing has changed lately, and it is paid or no attempt can be unseen.

    Stripe lists its payments. Those at Waffo are known only if the shop names every one. That
    holds whatever the order's method is now, because a buyer can change it.
    """
    history, long_ago = scene.history, scene.world.clock() - KNOWN_AFTER
    if not _is_quiet(scene, order):
        return False
    at_waffo = [each for each in history.payments_of(order) if account_of(each) == "shop"]
    all_named = at_waffo and all(names(order, payment) for payment in at_waffo)
    return bool(all_named or paid_by(scene, order, long_ago) or not history.is_checked(order))


def _is_comparable(scene, order):
    """Stripe's list is enough for an order that the shop says was paid at Stripe."""
    is_booked = order.status in PAID_IN_SHOP and order.payment_method == "stripe"
    return is_knowable(scene, order) or (is_booked and _is_quiet(scene, order))


def _is_quiet(scene, order):
    history, long_ago = scene.history, scene.world.clock() - KNOWN_AFTER
    ids = (order.number, *(each.id for each in history.objects_of(order)))
    return all(history.states[id_][-1].since <= long_ago for id_ in ids)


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
