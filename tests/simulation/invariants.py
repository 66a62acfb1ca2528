"""What must hold, judged by the stand-ins' own books. Each violation starts with its name."""

import json
from collections import Counter, defaultdict

from sqlalchemy import select

from services.access.chain import verify_chain
from services.maintenance.verifying import compare_with_rebuild
from services.store.bodies import load_body
from services.store.tables.facts import events
from services.store.tables.state import objects

# Written out here, so that a fault in the product's own table cannot hide itself.
PROGRESS = {
    "AUTHORIZATION_REQUIRED": 0,
    "AUTHED_WAITING_CAPTURE": 1,
    "PAY_SUCCESS": 2,
    "ORDER_CLOSE": 2,
    "PROCESSING": 0,
    "SUCCESS": 2,
    "FAILED": 2,
    "REVERSED": 3,
}
HELD_BACK_BY = {
    "amount_mismatch",
    "currency_mismatch",
    "double_payment",
    "unlinked_reference",
    "refund_not_at_provider",
}


class Watch:
    """Looks after every turn of the worker: a later inquiry would cover up a step back."""

    def __init__(self):
        self.violations = []
        self._seen = {}

    def look(self, world):
        query = select(*objects.c["object_id", "status"])
        with world.desk.db.read() as connection:
            rows = connection.execute(query.where(objects.c.kind.in_(["payment", "transfer"])))
            for id_, status in rows.all():
                before, self._seen[id_] = self._seen.get(id_, status), status
                if PROGRESS.get(status, 0) < PROGRESS.get(before, 0):
                    self.violations.append(f"step back: {id_} went from {before} to {status}")


def check(world, planted, acknowledged, faults):
    return [
        *_stored_once(world, acknowledged),
        *_state(world),
        *_onward(world, planted),
        *_exceptions(world, planted, faults),
        *(f"verify: {difference}" for difference in compare_with_rebuild(world.desk)),
        *(f"verify: {problem}" for problem in [verify_chain(world.desk).problem] if problem),
    ]


def _stored_once(world, acknowledged):
    desk = world.desk
    with desk.db.read() as connection:
        ids = connection.scalars(select(events.c.id)).all()
        stored = Counter(load_body(connection, desk.keyring, id_).content for id_ in ids)
    yield from (f"lost: {body[:150]}" for body in sorted(acknowledged - stored.keys()))
    yield from (f"stored twice: {body[:150]}" for body, n in stored.items() if n > 1)


def _books(world):
    books = world.waffo.books
    return {
        "payments": books.payments,
        "refunds": books.refunds,
        "subscriptions": books.subscriptions,
        "chargebacks": books.chargebacks,
        "transfers": {each.order_no: each for each in world.sixmm.transfers.values()},
    }


def _state(world):
    for what, theirs in _books(world).items():
        ours = {row["id"]: (row["status"], row["amount"]) for row in world.rows(what)}
        for id_ in sorted(ours.keys() | theirs.keys()):
            status, amount = ours.get(id_, (None, None))
            true = theirs.get(id_)
            if not true or status != true.status or _digits(amount) != _digits(true.amount):
                yield f"state: {what} {id_} is {status} {amount} here, and there {true}"


def _digits(amount):
    return amount and (amount.rstrip("0").rstrip(".") if "." in amount else amount)


def _onward(world, planted):
    ids, contents = defaultdict(set), defaultdict(set)
    for request in world.handler.received:
        data = json.loads(request.content)["data"]
        if "change" in data:
            ids[data["id"], data["status"]].add(request.headers["webhook-id"])
        contents[request.headers["webhook-id"]].add(request.content)
    yield from (f"onward: {change} has {len(n)} ids" for change, n in ids.items() if len(n) > 1)
    yield from (f"onward: {id_} has two bodies" for id_, n in contents.items() if len(n) > 1)
    # The shop is not told of money that waits for a person, or that either side has refunded.
    held = {order for kind, order in planted if kind in HELD_BACK_BY}
    books = _books(world)
    due = [
        id_
        for id_, payment in books["payments"].items()
        if payment.status == "PAY_SUCCESS" and payment.order_id not in held and not payment.refunds
    ]
    final = {id_: books["payments"][id_].status for id_ in due}
    for what in ("refunds", "subscriptions", "chargebacks", "transfers"):
        final |= {id_: each.status for id_, each in books[what].items()}
    yield from (f"onward: {change} was never sent" for change in final.items() if change not in ids)


def _exceptions(world, planted, faults):
    """Faults have exceptions of their own, but only those that happened."""
    undelivered = {each.object_id for each in world.courier.notifications if not each.delivered}
    unmet = Counter(planted)
    for case in world.rows("exceptions"):
        kind, key = case["kind"], (case["kind"], case["order_id"])
        if unmet[key] and case["state"] != "resolved":
            unmet[key] -= 1
        elif not (
            (kind == "invalid_signature" and faults["refusal"])
            or (kind == "outage" and (faults["refusal"] or faults["receiver outage"]))
            or (kind == "delivery_failed" and case["object_id"] in undelivered)
            or (kind == "chargeback_due" and case["object_id"] in world.waffo.books.chargebacks)
        ):
            yield f"false exception: {kind} {case['order_id']} {case['state']} {case['summary']}"
    yield from (f"no exception: {key}" for key in unmet.elements())
