"""Stripe's notifications: who may send them, and what is made of each shape."""

import json
from datetime import timedelta
from decimal import Decimal
from itertools import permutations

import pytest
from pydantic import ValidationError
from stripe import WebhookSignature

from services.demo.sandbox.stripe.documents import OLD_VERSION
from services.domain.status import Report, resolve
from services.providers.stripe.provider import Stripe
from services.providers.stripe.settings import StripeSettings
from tests.state.outbox.shops import RELAY, told
from tests.world import START

SETTINGS = {
    "provider": "stripe",
    "environment": "production",
    "merchant_id": "acct_1",
    "api_key": "rk_live_1",
    "secrets": ["whsec_1"],
}
PROVIDER = Stripe("cards", StripeSettings(**SETTINGS))
NOW = int(START.timestamp())


def event(type_="payment_intent.succeeded", envelope=None, **fields):
    intent = {"id": "pi_1", "object": "payment_intent", "status": "succeeded", "currency": "usd"}
    carried = intent | {"amount": 1250} | fields
    usual = {"id": "evt_1", "object": "event", "type": type_, "livemode": True, "created": NOW}
    return usual | {"data": {"object": carried}} | (envelope or {})


def read(body):
    return PROVIDER.webhooks.read(json.dumps(body).encode())


def post_signed_by_sdk(world, secret, body, age=0):
    text = json.dumps(body, ensure_ascii=False, indent=2)
    header = WebhookSignature.generate_signature_header(text, secret, world.stripe.now - age)
    return world.inbox.receive("cards", {"Stripe-Signature": header}, text.encode()).status


def test_what_the_official_sdk_signs_is_accepted_with_either_secret_of_a_rotation(world):
    world.reconfigure(accounts={"cards": {"secrets": ["whsec_new", "whsec_old"]}})
    body = event(description="お茶")
    assert post_signed_by_sdk(world, "whsec_old", body, age=300) == 200
    assert post_signed_by_sdk(world, "whsec_new", body | {"pending_webhooks": 2}) == 200
    assert post_signed_by_sdk(world, "whsec_other", body) == 401
    assert post_signed_by_sdk(world, "whsec_new", body, age=301) == 401
    assert post_signed_by_sdk(world, "whsec_new", body, age=-301) == 401
    world.derive()
    stored, payment = world.one("events"), world.one("payments")
    assert (stored["receipts"], stored["bodies"]) == (2, 1)
    assert (payment["amount"], payment["confirmed"]) == ("12.50", True)


def test_any_v1_signature_may_match_and_no_other_scheme_counts(world, stripe):
    headers, body = stripe.signed(event())
    time, genuine = headers["Stripe-Signature"].split(",")
    for header, status in [
        (f"{time},v1=00,{genuine},v0=00", 200),
        (f"{time},{genuine.replace('v1', 'v0')}", 401),
        (genuine, 401),
        (f"t=１２３,{genuine}", 401),
    ]:
        assert world.inbox.receive("cards", {"Stripe-Signature": header}, body).status == status


def test_an_event_of_the_other_mode_or_of_a_connected_account_is_refused(world):
    thin = {"object": "v2.core.event", "context": "acct_other"}
    for envelope in ({"livemode": False}, {"account": "acct_other"}, thin):
        assert world.post(event(envelope=envelope), "cards").status == 401
    world.derive()
    assert (world.rows("events"), world.open_cases()) == ([], ["wrong_account"])


def test_a_live_event_is_refused_on_a_test_account(world):
    test = world.config["accounts"]["cards"] | {"environment": "test", "api_key": "rk_test_1"}
    world.reconfigure(accounts={"trial": test})
    for livemode, status in ((True, 401), (False, 200)):
        body = event(envelope={"livemode": livemode})
        assert world.post(body, "trial", signer=world.stripe).status == status


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"api_key": "rk_test_1"}, "test key, but environment is production"),
        ({"api_key": "pk_live_1"}, "must be a restricted key"),
        ({"api_key": "rk_live_1\n"}, "a space or another character"),
        ({"secrets": [], "relay_url": "https://example.com"}, "need secrets"),
    ],
)
def test_settings_that_cannot_work_are_refused(changes, problem):
    with pytest.raises(ValidationError, match=problem):
        StripeSettings(**SETTINGS | changes)


@pytest.mark.parametrize(
    ("currency", "written", "amount"),
    [
        *(("usd", 1099, "10.99"), ("jpy", 500, "500"), ("mga", 500, "500")),
        *(("isk", 500, "5"), ("ugx", 500, "5"), ("huf", 1045, "10.45"), ("twd", 80045, "800.45")),
        *(("kwd", 5120, "5.12"), ("bhd", 1000, "1"), ("idr", 999999999999, "9999999999.99")),
        *(("ugx", 501, None), ("xyz", 500, None), ("iqd", 500, None)),
    ],
)
def test_amounts_have_stripes_own_decimals(currency, written, amount):
    assert read(event(currency=currency, amount=written)).snapshot.amount == (
        amount and Decimal(amount)
    )


@pytest.mark.parametrize("amount", [12.5, -1, "12,50", 10**16, [1]])
def test_an_amount_that_is_no_whole_number_is_kept_unread(amount):
    notification = read(event(amount=amount))
    assert notification.snapshot is None
    assert "amount is" in str(notification.problem)


def test_an_amount_in_an_unknown_currency_waits_for_a_person(world):
    world.import_orders(world.order("1", currency="XYZ", transaction_id="pi_1"), account="cards")
    world.post(event(currency="xyz", amount=10000), "cards")
    world.derive()
    assert (world.one("payments")["amount"], world.one("orders")["result"]) == (None, "unchecked")
    assert "10000 in the currency XYZ" in world.one("exceptions")["summary"]
    assert world.rows("deliveries", direction="onward") == []


def test_types_of_no_use_are_stored_and_relayed_without_an_exception(world, stripe):
    world.reconfigure(accounts={"cards": RELAY})
    world.post(event("customer.created", id="cus_1", object="customer"), "cards")
    upcoming = event("invoice.upcoming", {"id": "evt_2"}, id=None, object="invoice")
    world.post(upcoming, "cards")
    stripe.create_payout("5.00", status="pending")
    world.work()
    assert world.open_cases() == []
    relayed = [request for request in world.handler.received if request.url.path == "/relay"]
    types = {json.loads(request.content)["type"] for request in relayed}
    assert types == {"customer.created", "invoice.upcoming", "payout.created"}
    for request in relayed:
        signature = request.headers["Stripe-Signature"]
        assert WebhookSignature.verify_header(request.content, signature, stripe.secret)


def test_thin_events_prompt_inquiries_that_end(world, stripe):
    stripe.endpoint.thin = True
    intent = stripe.create_payment(decline="insufficient_funds", order_id="1")
    world.derive()
    assert (world.rows("payments"), world.open_cases()) == ([], [])
    world.work()
    assert world.one("payments")["status"] == "payment_failed"
    world.later(seconds=30)
    stripe.attempt_payment(intent)
    world.work()
    assert told(world) == [("payment.failed", intent.id), ("payment.succeeded", intent.id)]
    world.later(days=4)
    world.work()
    inbound = world.rows("deliveries", direction="inbound")
    assert ({row["state"] for row in inbound}, world.open_cases()) == ({"delivered"}, [])


def declined_then_paid(stripe):
    stripe.attempt_payment(stripe.create_payment(decline="expired_card"))
    return "succeeded", 100


def declined_then_canceled(stripe):
    stripe.cancel_payment(stripe.create_payment(decline="expired_card"))
    return "canceled", 100


def partly_captured(stripe):
    stripe.capture_payment(stripe.create_payment(status="requires_capture"), "60.00")
    return "succeeded", 60


def processing(stripe):
    stripe.create_payment(status="processing")
    return "processing", 100


@pytest.mark.parametrize("version", [None, OLD_VERSION])
def test_events_of_one_second_give_the_same_payment_in_any_order(stripe, version):
    stripe.endpoint.api_version = version
    for story in (declined_then_paid, declined_then_canceled, partly_captured, processing):
        sent_before = len(stripe.courier.notifications)
        expected = story(stripe)
        said = [PROVIDER.webhooks.read(n.body).snapshot for n in stripe.courier.notifications]
        reports = [
            Report(s, PROVIDER.phase(s.kind, s.status), PROVIDER.transitions(s), "", START)
            for s in said[sent_before:]
        ]
        for order in permutations(reports):
            result = resolve(order)
            assert (result.snapshot.status, result.snapshot.amount) == expected
            assert not result.contested


def test_a_later_event_about_the_charge_does_not_move_the_payments_time(world, stripe):
    intent = stripe.create_payment()
    world.later(days=40)
    stripe.emit("charge.updated", intent.charge)
    stripe.create_refund(intent, "1.00")
    world.work()
    assert world.one("payments")["happened_at"].startswith(f"{START:%Y-%m-%dT%H:%M:%S}")
    assert world.one("refunds")["happened_at"].startswith(f"{START + timedelta(days=40):%F}")


def test_statuses_from_before_2019_are_read():
    declined = event(status="requires_source", last_payment_error={"code": "card_declined"})
    assert read(declined).snapshot.status == "payment_failed"
    assert read(event(status="requires_source_action")).snapshot.status == "requires_action"


def test_the_order_id_comes_from_the_configured_metadata_key():
    provider = Stripe("cards", StripeSettings(**SETTINGS, order_id_field="cart"))
    for value, order_id in ((" 77 ", "77"), (77, "77"), ("a\nb", None), ("x" * 500, None)):
        body = json.dumps(event(metadata={"order_id": "1", "cart": value})).encode()
        snapshot = provider.webhooks.read(body).snapshot
        assert (snapshot.order_id, snapshot.amount) == (order_id, Decimal("12.50"))
