"""Checks the events that the shop received, as a shop that ignores repeated ids would see them."""

import json
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import groupby

from tests.simulation.arithmetic import LOST, PAID
from tests.simulation.history import names

# The shop is not told of money that waits for a person.
HELD_BACK_BY = {"amount_mismatch", "currency_mismatch", "unlinked_reference"}


def violations(scene):
    events = [json.loads(request.content) for request in scene.world.handler.received]
    yield from _ids(scene, events)
    yield from _never_sent(scene, events)
    yield from _fulfilled_once(scene, events)


def _ids(scene, events):
    """Checks that each change has one id and each id one body. A restore may change a body."""
    ids, bodies, news, last = defaultdict(set), defaultdict(set), defaultdict(set), {}
    for number, event in enumerate(events):
        data, restores = event["data"], sum(r.requests <= number for r in scene.restores)
        if "change" in data and event["id"] not in news:
            # A dispute may seem open again until an inquiry answers, and then be decided anew.
            if data["kind"] == "chargeback" and last.get(data["id"]) != data["status"]:
                ids.pop((data["id"], data["status"]), None)
            last[data["id"]] = data["status"]
            ids[data["id"], data["status"]].add(event["id"])
        bodies[event["id"], restores].add(json.dumps(event))
        news[event["id"]].add((event["type"], data["id"]))
    for change, given in ids.items():
        if len(given) > _times_reached(scene.history, *change):
            yield f"onward: {change} has {len(given)} ids"
    yield from (f"onward: {id_} has two bodies" for (id_, _), n in bodies.items() if len(n) > 1)
    yield from (f"onward: {id_} tells of {sorted(n)}" for id_, n in news.items() if len(n) > 1)


def _times_reached(history, id_, status):
    """A dispute that is reopened can really reach the same verdict twice."""
    runs = groupby(state.status for state in history.states[id_][1:])
    return max(1, sum(reached == status for reached, _ in runs))


def _never_sent(scene, events):
    told = {(event["data"]["id"], event["data"].get("status")) for event in events}
    for what, records in scene.history.objects.items():
        for id_, record in records.items():
            is_due = what != "payments" or (record.subscription and record.status in PAID)
            if record.status == "REVERSED":
                # A transfer that was held back needs no undoing.
                is_due = (id_, "SUCCESS") in told
            if is_due and (id_, record.status) not in told:
                yield f"onward: {id_} {record.status} was never sent"


def _fulfilments(history, events):
    """The shop fulfils on each `payment.succeeded` with the order's total. Where one had too
    little, it fulfils once `payment.added` makes up the rest."""
    fulfilled, received, seen = Counter(), Counter(), set()
    for event in events:
        data = event["data"]
        order = history.orders.get(data.get("order_id"))
        is_new = event["id"] not in seen
        seen.add(event["id"])
        if is_new and order and event["type"] in {"payment.succeeded", "payment.added"}:
            earlier = received[order] if event["type"] == "payment.added" else 0
            received[order] = earlier + Decimal(data["amount"])
            money = received[order], data["currency"]
            fulfilled[order.number] += money == (order.total, order.currency)
    return fulfilled


def _fulfilled_once(scene, events):
    history, fulfilled = scene.history, _fulfilments(scene.history, events)
    held = {order for kind, order in scene.planted if kind in HELD_BACK_BY}
    for number, order in history.orders.items():
        paid = [each for each in history.payments_of(order) if each.status in PAID]
        allowed = {1} if paid and number not in held else {0}
        lost = any(case.status in LOST for each in paid for case in history.disputes_of(each))
        if order.refunds or lost or any(each.refunds for each in paid):
            # Money that goes back before it could be announced buys nothing.
            allowed.add(0)
        if ("double_payment", number) in scene.planted:
            allowed |= _after_a_restore(scene, order, paid)
        if fulfilled[number] not in allowed:
            yield f"fulfilment: order {number} was fulfilled {fulfilled[number]} times"


def _after_a_restore(scene, order, paid):
    """Returns the other fulfilment counts that the manual allows for an order paid twice."""
    second, counts = paid[-1], set()
    bodies = {each.body for each in scene.world.courier.about(second.id)}
    for restore in scene.restores:
        if scene.history.paid_at(paid[0]) <= restore.lost.end:
            # The payments wait for a person, as the shop may have heard of one.
            counts.add(0)
        if bodies & restore.forgotten and not names(order, second):
            # Nothing shows a second payment that the restore lost and the shop does not name.
            counts.add(2)
    return counts
