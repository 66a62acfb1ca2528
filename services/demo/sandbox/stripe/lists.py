"""The Stripe stand-in's list endpoints: their filters and their paging."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from services.demo.sandbox.stripe.documents import id_of
from services.demo.sandbox.stripe.objects import (
    POSITION,
    Books,
    Charge,
    Payout,
    Resource,
    Subscription,
)
from services.demo.sandbox.stripe.wire import (
    StripeError,
    allow_only,
    as_array,
    as_boolean,
    as_integer,
    missing,
)
from services.demo.sandbox.wire import Json

MAX_LIMIT = 100
MAX_TYPES = 20
PAGING = ("limit", "starting_after", "ending_before")


def paid_out(payout: Payout) -> Sequence[Resource]:
    if not payout.automatic:
        message = "Balance transaction history can only be filtered on automatic transfers."
        raise StripeError(message, param="payout")
    return payout.paid_out if payout.reconciliation_status == "completed" else []


def has_status(subscription: Subscription, wanted: str | None) -> bool:
    """Without a status, the list leaves out the canceled subscriptions."""
    if wanted is None:
        return subscription.status != "canceled"
    ended = wanted == "ended" and subscription.ended_at is not None
    return ended or wanted in ("all", subscription.status)


def of_charges(charges: list[Charge], part: str) -> list[Resource]:
    return sorted((item for charge in charges for item in getattr(charge, part)), key=POSITION)


# These filters name an owner, who holds the matching objects, so no list is scanned for them.
OWNED: dict[str, dict[str, Callable[[Any], Sequence[Resource]]]] = {
    "balance_transactions": {"payout": paid_out},
    "charges": {"payment_intent": lambda intent: intent.charges},
    "disputes": {
        "charge": lambda charge: charge.disputes,
        "payment_intent": lambda intent: of_charges(intent.charges, "disputes"),
    },
    "invoice_payments": {"invoice": lambda invoice: [invoice.payment] if invoice.payment else []},
    "invoices": {"subscription": lambda subscription: subscription.invoices},
    "refunds": {
        "charge": lambda charge: charge.refunds,
        "payment_intent": lambda intent: of_charges(intent.charges, "refunds"),
    },
}
# Each of the other filters tests an object against the parameter's value.
TESTS: dict[str, dict[str, Callable[[Any, Any], bool]]] = {
    "balance_transactions": {
        "currency": lambda it, wanted: it.currency == wanted,
        "source": lambda it, wanted: id_of(it.source) == wanted,
        "type": lambda it, wanted: it.type == wanted,
    },
    "charges": {"customer": lambda it, wanted: id_of(it.purchase.customer) == wanted},
    "events": {
        "delivery_success": lambda it, wanted: (it.pending_webhooks == 0) == wanted,
        "type": lambda it, wanted: fnmatchcase(it.type, wanted),
        "types": lambda it, wanted: it.type in wanted,
    },
    "files": {"purpose": lambda it, wanted: it.purpose == wanted},
    "invoice_payments": {
        "payment": lambda it, wanted: (
            wanted == {"type": "payment_intent", "payment_intent": it.intent.id}
        ),
        "status": lambda it, wanted: it.status == wanted,
    },
    "invoices": {
        "customer": lambda it, wanted: it.subscription.customer.id == wanted,
        "status": lambda it, wanted: it.status == wanted,
    },
    "payment_intents": {"customer": lambda it, wanted: id_of(it.purchase.customer) == wanted},
    "payouts": {
        "arrival_date": lambda it, wanted: it.arrival_date in wanted,
        "status": lambda it, wanted: it.status == wanted,
    },
    "subscriptions": {
        "customer": lambda it, wanted: it.customer.id == wanted,
        "status": has_status,
    },
}


def page(books: Books, name: str, params: Json, visible: range) -> tuple[list[Resource], bool]:
    """One page, newest first, and whether more follow. Only times in `visible` are listed."""
    owned, tests = OWNED.get(name, {}), TESTS.get(name, {})
    dated = () if name == "webhook_endpoints" else ("created",)
    allow_only(params, (*PAGING, *dated, *owned, *tests))
    limit = as_integer(params.get("limit", "10"), "limit")
    if not 1 <= limit <= MAX_LIMIT:
        raise StripeError(f"The limit must be between 1 and {MAX_LIMIT}.", param="limit")
    for pair in (("starting_after", "ending_before"), ("type", "types"), ("payout", "source")):
        if params.keys() >= set(pair):
            raise StripeError(f"You may only specify one of these parameters: {', '.join(pair)}.")

    items = candidates(books, name, params)
    created = interval(params.get("created", {}), "created")
    start = bisect_left(items, (max(created.start, visible.start), 0), key=POSITION)
    stop = bisect_left(items, (min(created.stop, visible.stop), 0), key=POSITION)
    if after := cursor(books, name, params, "starting_after", visible):
        stop = min(stop, bisect_left(items, after.position, key=POSITION))
    if before := cursor(books, name, params, "ending_before", visible):
        start = max(start, bisect_right(items, before.position, key=POSITION))

    wanted = filter_values(name, params)
    # With `ending_before` the page holds the objects just after the cursor, not the newest ones.
    indexes = range(start, stop) if before else reversed(range(start, stop))
    matching = (
        items[index]
        for index in indexes
        if all(tests[param](items[index], value) for param, value in wanted.items())
    )
    found = list(islice(matching, limit + 1))
    return found[:limit][:: -1 if before else 1], len(found) > limit


def candidates(books: Books, name: str, params: Json) -> Sequence[Resource]:
    if name == "webhook_endpoints":
        # A destination of thin events belongs to API v2, and is not in this list.
        return [it for it in books.webhook_endpoints if it.url and not it.thin]
    for param, held_by in OWNED.get(name, {}).items():
        if param in params:
            owner = books.collection(f"{param}s").by_id.get(str(params[param]))
            if owner is None:
                raise missing(param, params[param], param)
            return held_by(owner)
    return books.collection(name).ordered


def filter_values(name: str, params: Json) -> Json:
    wanted = {param: params[param] for param in TESTS.get(name, {}) if param in params}
    if name == "subscriptions":
        wanted.setdefault("status", None)
    if "arrival_date" in wanted:
        wanted["arrival_date"] = interval(wanted["arrival_date"], "arrival_date")
    if "delivery_success" in wanted:
        wanted["delivery_success"] = as_boolean(wanted["delivery_success"], "delivery_success")
    if "types" in wanted:
        wanted["types"] = as_array(wanted["types"], "types")
        if len(wanted["types"]) > MAX_TYPES:
            raise StripeError(f"You may pass at most {MAX_TYPES} types.", param="types")
    return wanted


def cursor(books: Books, name: str, params: Json, param: str, visible: range) -> Resource | None:
    if param not in params:
        return None
    item = books.collection(name).by_id.get(str(params[param]))
    if item is None or item.created < visible.start:
        raise missing(name.removesuffix("s"), params[param], param)
    return item


def interval(value: object, param: str) -> range:
    """The seconds that an exact time, or bounds such as `gte` and `lt`, allow."""
    bounds = value if isinstance(value, dict) else {"gte": value, "lte": value}
    allow_only(bounds, ("gt", "gte", "lt", "lte"))
    at = {bound: as_integer(time, f"{param}[{bound}]") for bound, time in bounds.items()}
    start = max(at.get("gte", 0), at.get("gt", -1) + 1)
    return range(start, min(at.get("lt", 2**62), at.get("lte", 2**62) + 1))
