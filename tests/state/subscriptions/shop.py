"""A shop that takes onward events, and a subscriber whose card fails."""

import json
from base64 import b64encode

from sqlalchemy import select

from services.store.facts.bodies import load_body
from services.store.tables.onward import onward

EVENTS = {
    "events_url": "https://handler.test/events",
    "events_secret": "whsec_" + b64encode(b"a fictional secret of some length").decode(),
}


def events_told(world, *types):
    """The data of the events of these types that were queued for the shop, in order."""
    query = select(onward.c.body_id).where(onward.c.event_type.in_(types)).order_by("number")
    with world.desk.db.read() as connection:
        ids = connection.scalars(query).all()
        bodies = [load_body(connection, world.desk.keyring, id_) for id_ in ids]
    return [json.loads(body.content)["data"] for body in bodies]


def dunning_told(world):
    events = events_told(world, "subscription.dunning_due", "subscription.dunning_cleared")
    return [data["dunning"] for data in events]


def api_down(world):
    world.waffo.faults.add("unsigned")


def fail_period(world, subscription, *, same_order=False, **sending):
    """A month on, both attempts fail, a day apart."""
    world.later(days=29)
    world.waffo.renew(subscription, "ORDER_CLOSE", **sending)
    world.later(days=1)
    world.waffo.retry_renewal(subscription, "ORDER_CLOSE", same_order=same_order, **sending)
    world.work()


def billing(world, at=None):
    row = world.one("subscriptions", at=at)
    return row["failed_periods"], row["dunning"]
