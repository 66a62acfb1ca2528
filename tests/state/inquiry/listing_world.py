"""A world whose only account is at Stripe, and what the tests of its lists do in it."""

from collections import Counter
from datetime import timedelta
from threading import Event

from sqlalchemy import func, select

from services.admin.maintenance.verifying import compare_with_rebuild
from services.state.coverage.blind_spots import all_blind_spots
from services.state.inquiry.listing import listing_job
from services.store.tables import metadata
from tests.state.outbox.shops import EVENTS
from tests.world import START


def stripe_world(new_world, *, url=True, history=None, **settings):
    """`history(world)` happens before paydesk listens. Without `url`, there is no endpoint."""
    world = new_world(with_stripe=True)
    if history:
        world.stripe.notify_url, notify_url = None, world.stripe.notify_url
        history(world)
        world.stripe.notify_url = notify_url
        world.later(minutes=1)
    cards = world.config["accounts"]["cards"] | EVENTS | settings
    if not url:
        world.stripe.notify_url = None
        del cards["secrets"]
    # A new name has no past in the store, as after `paydesk init`.
    world.config["accounts"] = {"stripe": cards}
    if url:
        world.stripe.notify_url = "https://paydesk.test/webhooks/stripe"
    world.reconfigure()
    return world


def pay_daily(days):
    def history(world):
        for day in range(days):
            world.stripe.create_payment("100.00", "USD", order_id=f"o{day}")
            world.later(days=1)

    return history


def daily_orders(world, days):
    return [world.order(f"o{day}", created_at=START + timedelta(days=day)) for day in range(days)]


def load_one_page_of_payments(world):
    """The worker is stopped in the middle of the first load."""

    class AfterAPageOfCharges(Event):
        def is_set(self):
            return any(request.url.path.endswith("charges") for request in world.stripe.requests)

    job = listing_job(world.desk, world.desk.account("stripe"), AfterAPageOfCharges())
    job.run_if_due(world.desk.db, world.clock)
    world.derive()


def run(world, **duration):
    """The receiver's heartbeats are not kept up, so a wait of over a minute is also a downtime."""
    world.later(**duration)
    world.inbox.beat()
    world.work()


def bring(world, *orders):
    world.import_orders(*orders, account="stripe")


def results(world):
    return {row["id"]: row["result"] for row in world.rows("orders")}


def blind(world):
    return [spot.kind for spot in all_blind_spots(world.desk)]


def paths(world):
    """Counts the requests since the last call, with any id left out."""
    asked = [request.url.path.split("/")[2:] for request in world.stripe.requests]
    world.stripe.requests.clear()
    return Counter(name + "/ID" * len(ids) for name, *ids in asked)


def fact_counts(world):
    with world.desk.db.read() as connection:
        return {
            name: connection.scalar(select(func.count()).select_from(metadata.tables[name]))
            for name in ("events", "receipts", "observations", "bodies", "missed_events")
        }


def assert_same_as_rebuilt(world):
    assert not compare_with_rebuild(world.desk)
