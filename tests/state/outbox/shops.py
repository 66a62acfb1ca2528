"""Worlds whose accounts send to `world.handler`, and what tests do in them."""

import json
from base64 import b64encode
from dataclasses import replace

import httpx

from services.domain.objects import Ref
from services.domain.provenance import Origin
from services.receiver.admission import admit
from services.receiver.recording import record_arrivals
from services.state.projection import catch_up
from services.store.dirty import UNPARSED, mark_dirty
from services.store.tables import metadata
from services.workflows.decisions.deciding import decide
from tests.world import FINANCE

SECRET = "whsec_" + b64encode(b"a secret of thirty-two bytes, ok").decode()
EVENTS = {"events_url": "https://handler.test/events", "events_secret": SECRET}
RELAY = {"relay_url": "https://handler.test/relay"}


def both(settings):
    return {"shop": settings, "funds": settings}


def waffo_success(world):
    reply = world.desk.account("shop").webhooks.reply("stored")
    headers = {"Content-Type": "application/json", **reply.headers}
    return httpx.Response(200, headers=headers, content=reply.body)


def events(world):
    return [json.loads(r.content) for r in world.handler.received if r.url.path == "/events"]


def told(world):
    return [(event["type"], event["data"]["id"]) for event in events(world)]


def onward(world, **wanted):
    return world.rows("deliveries", direction="onward", **wanted)


def settle(world):
    world.work()
    world.later(minutes=16)
    world.work()


def pay(world, amount="100.00", currency="USD", order_id="1001", **more):
    world.later(minutes=1)
    payment = world.waffo.create_payment(amount, currency, order_id=order_id, **more)
    settle(world)
    return payment


def keep_trying(world, *, hours):
    """Hour by hour."""
    for _ in range(hours):
        world.later(hours=1)
        world.work()


def decide_on(world, kind, action="update", about=None, **options):
    case = world.one("exceptions", kind=kind, **({"object_id": about.id} if about else {}))
    reason = "Agreed with the customer"
    decide(world.desk, FINANCE, case["id"], case["version"], action, reason, **options)
    world.work()


def import_as_history(world, account="shop"):
    """What the provider has sent so far, with none of it arriving."""
    sender = world.waffo if account == "shop" else world.sixmm
    provider, arrivals = world.desk.account(account), []
    for notification in sender.notifications:
        headers = {k.lower(): v for k, v in sender.headers_for(notification.body).items()}
        arrival = admit([provider], provider, headers, notification.body, world.clock())
        arrivals.append(replace(arrival, origin=Origin.HISTORY))
    with world.desk.db.write() as connection:
        record_arrivals(connection, world.desk.keyring, arrivals)


def rebuild_one_by_one(world, *, backwards=False):
    """Each object in a pass of its own, so that every half-built state is seen."""
    objects = metadata.tables["objects"]
    with world.desk.db.write() as connection:
        rows = connection.execute(objects.select().order_by(objects.c.happened_at)).all()
        for table in metadata.tables.values():
            if table.info.get("derived"):
                connection.execute(table.delete())
    for row in rows[::-1] if backwards else rows:
        with world.desk.db.write() as connection:
            mark_dirty(connection, row.account, [Ref(row.kind, row.object_id), UNPARSED])
        catch_up(world.desk)
    world.work()
