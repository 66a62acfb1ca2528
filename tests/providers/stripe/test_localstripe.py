"""paydesk against localstripe, a Stripe server by other authors, over real HTTP on loopback."""

import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
import stripe

from services.core.serving import serve_in_thread
from services.receiver.app import receiver_app
from services.state.projection import catch_up
from tests.processes import eventually
from tests.stores import KEY_FILE
from tests.stripe_sdk import sdk_client
from tests.world import World

KEY, SECRET = "sk_test_localstripe", "whsec_localstripe"
GOOD_CARD, DECLINED_CARD = "4242424242424242", "4000000000000341"


class LocalstripeWorld(World):
    """Its account `cards` is on localstripe."""

    def _route(self, request):
        if request.url.host != "127.0.0.1":
            return super()._route(request)
        with httpx.HTTPTransport(verify=False) as transport:
            answer = transport.handle_request(request)
            return httpx.Response(answer.status_code, content=answer.read())


@dataclass
class Trade:
    payments: dict  # each one's status, amount and currency, by id
    refunds: dict
    subscription: str
    charge: str  # the charge of order 1002


@pytest.fixture
def url():
    command = [sys.executable, Path(__file__).with_name("localstripe_server.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


@pytest.fixture
def connect(url, new_store_url, tmp_path):
    worlds = []

    def make(secrets):
        cards = {"environment": "test", "api_key": KEY, "secrets": secrets, "api_url": url}
        store_url = new_store_url(key_file=tmp_path / KEY_FILE)
        options = {"now": datetime.now(UTC), "with_stripe": True, "accounts": {"cards": cards}}
        worlds.append(LocalstripeWorld(tmp_path, store_url, **options))
        return worlds[-1]

    yield make
    for world in worlds:
        world.close()


def trade(url):
    """Sells through Stripe's own SDK."""
    with sdk_client(url, KEY) as client:
        api = client.v1

        def card(number):
            details = {"number": number, "exp_month": 1, "exp_year": 2099, "cvc": "123"}
            return api.payment_methods.create({"type": "card", "card": details}).id

        def pay(order_id, amount, currency="usd", number=GOOD_CARD):
            price = {"amount": amount, "currency": currency, "payment_method": card(number)}
            intent = api.payment_intents.create(price | {"metadata": {"order_id": order_id}})
            if number == GOOD_CARD:
                return api.payment_intents.confirm(intent.id)
            with pytest.raises(stripe.CardError):
                api.payment_intents.confirm(intent.id)
            return intent

        plain, yen = pay("1001", 1234), pay("1002", 5000, "jpy")
        partly, fully = pay("1003", 10000), pay("1004", 2500)
        declined = pay("1005", 999, number=DECLINED_CARD)
        part = api.refunds.create({"payment_intent": partly.id, "amount": 3000})
        whole = api.refunds.create({"payment_intent": fully.id})

        customer = api.customers.create({"email": "subscriber@example.com"})
        method = api.payment_methods.attach(card(GOOD_CARD), {"customer": customer.id})
        api.customers.update(
            customer.id, {"invoice_settings": {"default_payment_method": method.id}}
        )
        monthly = {"amount": 900, "currency": "usd", "interval": "month"}
        plan = api.plans.create(monthly | {"product": {"name": "Fictional club"}})
        subscription = api.subscriptions.create(
            {
                "customer": customer.id,
                "items": [{"plan": plan.id}],
                "metadata": {"order_id": "1006"},
            }
        )
        first_payment = api.invoices.retrieve(subscription.latest_invoice).payment_intent
    payments = {
        plain.id: ("succeeded", "12.34", "USD"),
        yen.id: ("succeeded", "5000", "JPY"),
        partly.id: ("succeeded", "100.00", "USD"),
        fully.id: ("succeeded", "25.00", "USD"),
        declined.id: ("payment_failed", "9.99", "USD"),
        first_payment: ("succeeded", "9.00", "USD"),
    }
    refunds = {part.id: ("succeeded", "30.00", "USD"), whole.id: ("succeeded", "25.00", "USD")}
    return Trade(payments, refunds, subscription.id, yen.latest_charge.id)


def count_events(world):
    with world.desk.db.read() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM events").scalar_one()


def stored(world, what):
    return {row["id"]: (row["status"], row["amount"], row["currency"]) for row in world.rows(what)}


def assert_stored(world, made):
    assert stored(world, "payments") == made.payments
    assert stored(world, "refunds") == made.refunds
    assert stored(world, "subscriptions") == {made.subscription: ("active", "9.00", "USD")}


def assert_reconciled(world, made):
    """The shop's orders match, except two that it wrongly has as paid."""
    world.import_orders(
        world.order("1001", amount="12.34"),
        world.order("1002", amount="5000", currency="JPY", transaction_id=made.charge),
        world.order("1003", refunded="30.00"),
        world.order("1004", "refunded", "25.00", refunded="25.00"),
        world.order("1005", amount="9.99"),
        world.order("1006", amount="9.00"),
        world.order("1007", amount="70.00"),
        account="cards",
    )
    world.clock.advance(timedelta(hours=2))
    world.reconcile()
    results = {row["id"]: row["result"] for row in world.rows("orders")}
    kinds = {row["order_id"]: row["kind"] for row in world.rows("mismatches")}
    matched = dict.fromkeys(("1001", "1002", "1003", "1004", "1006"), "matched")
    assert results == matched | dict.fromkeys(("1005", "1007"), "mismatched")
    assert kinds == dict.fromkeys(("1005", "1007"), "recorded_not_paid")
    assert world.open_cases() == ["recorded_not_paid"] * 2
    assert_stored(world, made)


def test_what_is_sold_arrives_by_its_webhooks_and_reconciles(url, connect):
    world = connect([SECRET])
    with serve_in_thread(receiver_app(world.desk)) as receiver:
        endpoint = {"url": f"{receiver}/webhooks/cards", "secret": SECRET}
        local = {"trust_env": False, "verify": False}
        httpx.post(f"{url}/_config/webhooks/paydesk", json=endpoint, **local).raise_for_status()
        made = trade(url)
        sent = httpx.get(f"{url}/v1/events?limit=100", auth=(KEY, ""), **local).json()["data"]
        eventually(lambda: count_events(world) == len(sent))
    catch_up(world.desk)
    # The worker has not run, so nothing has been asked or listed.
    assert {row["state"] for row in world.rows("deliveries")} == {"delivered"}
    assert_stored(world, made)
    world.clock.now = datetime.now(UTC)
    assert_reconciled(world, made)


def test_with_its_webhooks_off_all_is_found_by_listing(url, connect):
    made = trade(url)
    world = connect([])
    world.work()
    assert_stored(world, made)
    assert_reconciled(world, made)
    assert world.rows("deliveries") == []
