"""A shop that takes payments through two Waffo accounts, `shop` and `other`."""

import json

from services.demo.sandbox import WaffoSandbox
from services.state.projection import catch_up
from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.statement.records import StatementImport
from services.workflows.imports.options import ImportOptions
from tests.state.outbox.shops import EVENTS
from tests.state.reconciliation.stories import ALL_TIME
from tests.world import FINANCE, START

BOTH = {"store": {"account": ["shop", "other"]}}
WALLET = {"wallet": {"provider": "statement", "payment_methods": ["paypal"]}}


def with_other_account(world, shop=(), other=(), **overrides):
    """Adds the account `other`, whose provider is `world.other`. Both accounts send events."""
    url = "https://paydesk.test/webhooks/other"
    world.other = WaffoSandbox(world.clock, "M2000002", courier=world.courier, notify_url=url)
    route = world._route
    world._route = lambda request: (
        world.other.handle(request) if request.url.host == "other.test" else route(request)
    )
    own = {"merchant_id": "M2000002", "api_url": "https://other.test/api/v1"}
    second = world.config["accounts"]["shop"] | own | EVENTS | dict(other)
    accounts = {"shop": EVENTS | dict(shop), "other": second} | overrides.pop("accounts", {})
    world.reconfigure(accounts=accounts, **overrides)
    return world


def pay(world, provider, amount="100.00", order_id="1001", **more):
    world.later(minutes=1)
    payment = provider.create_payment(amount, "USD", order_id=order_id, **more)
    world.work()
    return payment


def import_for_both(world, *records):
    world.import_orders(*records, shared_with=["other"], complete=ALL_TIME)


def settle(world, *records):
    """Imports the orders as they are an hour later, and lets every difference become a case."""
    world.later(hours=1)
    import_for_both(world, *records)
    world.work()


def import_wallet_statement(world, *payments):
    """A statement that is complete up to now. Each payment is an id and an order's id."""
    rows = [f"{id_},payment,succeeded,100.00,USD,{START.isoformat()},{of}" for id_, of in payments]
    text = "\n".join(["transaction_id,type,status,amount,currency,time,order_id", *rows])
    options = ImportOptions(complete_from=ALL_TIME[0], complete_to=world.clock())
    FileImport(world.desk, FINANCE, StatementImport, "wallet", text, options).run()
    catch_up(world.desk)


def results(world):
    return sorted((row["id"], row["account"], row["result"]) for row in world.rows("orders"))


def cases(world):
    return [(row["account"], row["kind"], row["state"]) for row in world.rows("exceptions")]


def sent(world):
    events = (json.loads(request.content) for request in world.handler.received)
    return [(event["type"], event["data"]["id"]) for event in events]
