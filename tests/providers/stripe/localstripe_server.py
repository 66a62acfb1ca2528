"""Serves localstripe, another author's Stripe server, on loopback, and prints its port.

Its own command listens on every interface, and keeps its data in a pickle in the temp folder.
Its objects and signatures are served as they are. This module only adds what it lacks of
Stripe's API: the lists' filters and order, two lists, and the event for a refund.
"""

import json
import operator
import socket

from aiohttp import web
from localstripe import resources, server, webhooks

BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
# Stripe has these parameters on its lists, and localstripe refuses them on some or all.
ADDED = ("created", "types", "limit", "starting_after", "delivery_success", "payment")
# Its objects lack these fields, so it refuses to expand them.
ABSENT = ("payments", "failure_balance_transaction")


@web.middleware
async def fill_gaps(request, handler):
    if request.method != "GET":
        answer = await handler(request)
        if request.path == "/v1/refunds" and answer.status == 200:
            charge = resources.store[f"charge:{json.loads(answer.body)['charge']}"]
            webhooks.schedule_webhook(resources.Event("charge.refunded", charge))
        return answer
    query = [(name, value) for name, value in request.query.items() if not value.endswith(ABSENT)]
    if request.path.count("/") > 2:
        return await handler(request.clone(rel_url=request.rel_url.with_query(query)))
    if request.path == "/v1/disputes":
        return page([], request.query)
    if request.path == "/v1/invoice_payments":
        return page(invoice_payments(), request.query)
    query = [(name, value) for name, value in query if not name.startswith(ADDED)]
    everything = request.rel_url.with_query([*query, ("limit", "1000")])
    answer = await handler(request.clone(rel_url=everything))
    return page(json.loads(answer.body)["data"], request.query) if answer.status == 200 else answer


def invoice_payments():
    invoices = [
        each._export() for each in list(resources.store.values()) if each.object == "invoice"
    ]
    return [
        {
            "id": f"inpay_{invoice['id']}",
            "object": "invoice_payment",
            "created": invoice["created"],
            "invoice": invoice,
            "payment": {"type": "payment_intent", "payment_intent": invoice["payment_intent"]},
        }
        for invoice in invoices
    ]


def page(items, query):
    """Filters and pages as Stripe does, newest first. localstripe mostly gives the oldest first."""
    items = sorted(items, key=operator.itemgetter("created"))[::-1]
    if after := query.get("starting_after"):
        items = items[[item["id"] for item in items].index(after) + 1 :]
    items = [item for item in items if matches(item, query)]
    limit = int(query.get("limit", 10))
    return web.json_response(
        {"object": "list", "data": items[:limit], "has_more": len(items) > limit}
    )


def matches(item, query):
    types = [value for name, value in query.items() if name.startswith("types[")]
    intent = query.get("payment_intent") or query.get("payment[payment_intent]")
    in_time = all(
        holds(item["created"], int(query[f"created[{bound}]"]))
        for bound, holds in BOUNDS.items()
        if f"created[{bound}]" in query
    )
    return (
        in_time
        and (not types or item["type"] in types)
        and (not intent or item.get("payment", item)["payment_intent"] == intent)
        # localstripe keeps no record of deliveries, so none of them counts as failed.
        and query.get("delivery_success") != "false"
    )


if __name__ == "__main__":
    resources.Store.dump_to_disk = lambda store: None
    server.app.middlewares.insert(0, fill_gaps)
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    web.run_app(server.app, sock=listener, print=None)
