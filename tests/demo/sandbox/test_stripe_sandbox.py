"""The Stripe stand-in, with Stripe's own SDK as its client and as the judge of its fields."""

import io
import json
import re
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx
import pytest
import stripe

from services.core.serving import serve_in_thread
from services.demo.sandbox import Courier, StripeSandbox
from services.demo.sandbox.asgi import as_asgi
from services.demo.sandbox.stripe.documents import CURRENT_VERSION, OLD_VERSION
from services.demo.sandbox.stripe.lists import OWNED, TESTS
from tests.stripe_sdk import sdk_client

DAY = timedelta(days=1)
HOOK = "https://paydesk.test/webhooks/cards"


class Endpoints:
    """Keeps what is delivered. URLs in `down` answer 503."""

    def __init__(self):
        self.received, self.down = [], set()

    def __call__(self, url, headers, body):
        self.received.append((body, headers["Stripe-Signature"]))
        return httpx.Response(503 if url in self.down else 200)


@pytest.fixture(scope="module")
def server():
    """One server for all tests, because starting and stopping it is their slowest part."""
    serving = {}
    with serve_in_thread(as_asgi(lambda request: serving["account"].handle(request))) as url:
        yield url, serving


@pytest.fixture
def endpoints():
    return Endpoints()


@pytest.fixture
def account(clock, endpoints, server):
    account = StripeSandbox(clock, courier=Courier(clock, endpoints), notify_url=HOOK)
    server[1]["account"] = account
    return account


@pytest.fixture
def client(account, server):
    with sdk_client(server[0], account.api_key) as client:
        yield client


@pytest.fixture
def api(client):
    return client.v1


def ids(objects):
    return [each.id for each in objects]


def unknown_fields(found, path=""):
    """The fields that the SDK's class for each object does not declare."""
    if isinstance(found, list | stripe.ListObject):
        return [name for item in found for name in unknown_fields(item, path)]
    if not isinstance(found, stripe.StripeObject) or type(found) is stripe.StripeObject:
        return []
    declared = type(found).__annotations__
    return [
        unknown
        for name in found.to_dict()
        for unknown in (
            unknown_fields(found[name], f"{path}.{name}")
            if name in declared
            else [f"{path}.{name}"]
        )
    ]


def busy_month(account, clock):
    payment = account.create_payment(order_id="1001")
    account.create_payment(decline="expired_card")
    account.create_payment(status="requires_action")
    account.create_refund(payment, "1.00", status="failed")
    account.create_refund(payment, "1.00", status="pending")
    account.create_dispute(account.create_charge())
    account.renew(account.create_subscription(), "insufficient_funds")
    clock.advance(3 * DAY)
    account.create_payout(status="failed")


def test_every_field_filter_and_event_type_is_one_that_the_sdk_knows(account, api, clock):
    busy_month(account, clock)
    assert stripe.api_version == CURRENT_VERSION
    for name in vars(account.books).keys() - {"files"}:
        found = getattr(api, name).list({"limit": 100}).data
        assert found, name
        assert unknown_fields(found, name) == []
        params = getattr(stripe.params, f"{type(found[0]).__name__}ListParams").__annotations__
        assert OWNED.get(name, {}).keys() | TESTS.get(name, {}).keys() <= params.keys()
    assert unknown_fields([api.accounts.retrieve_current(), api.balance.retrieve()]) == []
    known = str(stripe.Event.__annotations__["type"])
    assert [event.type for event in account.books.events if repr(event.type) not in known] == []


def test_each_attempt_is_a_charge_with_its_decline(account, api):
    payment = account.create_payment("12.34", order_id="1001", decline="insufficient_funds")
    failed = api.payment_intents.retrieve(payment.id)
    assert (failed.status, failed.amount, failed.amount_received) == (
        "requires_payment_method",
        1234,
        0,
    )
    assert failed.last_payment_error.decline_code == "insufficient_funds"

    account.attempt_payment(payment)
    paid = api.payment_intents.retrieve(
        payment.id, {"expand": ["latest_charge.balance_transaction"]}
    )
    booked = paid.latest_charge.balance_transaction
    assert (paid.status, paid.last_payment_error) == ("succeeded", None)
    assert (booked.amount, booked.fee, booked.net, booked.status) == (1234, 37, 1197, "pending")
    charges = api.charges.list({"payment_intent": payment.id})
    assert [(it.status, it.outcome.reason, it.metadata["order_id"]) for it in charges] == [
        ("succeeded", None, "1001"),
        ("failed", "insufficient_funds", "1001"),
    ]
    assert api.charges.retrieve(account.create_charge().id).payment_intent is None


@pytest.mark.parametrize(
    ("amount", "currency", "written"),
    [("500", "JPY", 500), ("5", "ISK", 500), ("5", "HUF", 500), ("5.120", "KWD", 5120)],
)
def test_amounts_have_stripes_decimals(account, amount, currency, written):
    assert account.document(account.create_payment(amount, currency))["amount"] == written


def test_a_converted_payment_has_the_rate_between_smallest_units(account, api):
    account.exchange_rates["jpy"] = Decimal("0.0064")
    account.create_payment("1000", "JPY")
    [booked] = api.balance_transactions.list()
    assert (booked.amount, booked.currency, booked.exchange_rate) == (640, "usd", 0.64)


@pytest.mark.parametrize(
    ("version", "refunded", "booked"),
    [(CURRENT_VERSION, 0, [6000]), (OLD_VERSION, 4000, [-4000, 10000])],
)
def test_a_partial_capture_is_a_refund_only_in_old_versions(
    account, api, version, refunded, booked
):
    account.api_version = version
    payment = account.create_payment("100.00", status="requires_capture")
    assert api.payment_intents.retrieve(payment.id).amount_capturable == 10000
    account.capture_payment(payment, "60.00")
    found = api.payment_intents.retrieve(payment.id, {"expand": ["latest_charge"]})
    assert (found.amount_received, found.latest_charge.amount_refunded) == (6000, refunded)
    assert [it.amount for it in api.balance_transactions.list()] == booked
    assert account.create_refund(payment).amount == 6000

    expired = account.cancel_payment(account.create_payment(status="requires_capture"), "expired")
    found = api.payment_intents.retrieve(expired.id)
    assert (found.status, found.amount_received) == ("canceled", 0)


def test_a_refund_that_fails_late_returns_to_the_balance(account, api):
    payment = account.create_payment("100.00")
    refund = account.create_refund(payment, status="pending")
    account.advance_refund(refund)
    assert api.charges.retrieve(payment.charge.id).refunded
    account.advance_refund(refund, "failed")
    [found] = api.charges.retrieve(payment.charge.id, {"expand": ["refunds"]}).refunds
    assert (found.status, found.failure_reason) == ("failed", "expired_or_canceled_card")
    assert api.charges.retrieve(payment.charge.id).amount_refunded == 0
    moved = api.balance_transactions.list({"source": refund.id})
    assert [(it.type, it.amount) for it in moved] == [("refund_failure", 10000), ("refund", -10000)]


def test_a_dispute_moves_money_once_it_is_more_than_an_inquiry(account, api, clock):
    dispute = account.create_dispute(account.create_payment(), status="warning_needs_response")
    assert api.disputes.retrieve(dispute.id).balance_transactions == []
    clock.advance(DAY)
    account.advance_dispute(dispute, "needs_response", due_in=5 * DAY)
    account.advance_dispute(dispute, "won")
    found = api.disputes.retrieve(dispute.id)
    assert found.evidence_details.due_by == (clock() + 5 * DAY).timestamp()
    assert [(it.amount, it.fee) for it in found.balance_transactions] == [
        (-10000, 1500),
        (10000, 0),
    ]
    assert [event.type.rpartition(".")[2] for event in account.events_about(dispute)] == [
        *("created", "updated", "funds_withdrawn", "closed", "funds_reinstated")
    ]


def test_evidence_is_staged_and_then_submitted_once(account, api):
    dispute = account.create_dispute(account.create_payment())
    content = b"%PDF-1.7\r\n\xff\x00\n--\r\n"
    pdf = io.BytesIO(content)
    pdf.name = "receipt.pdf"
    file = api.files.create({"purpose": "dispute_evidence", "file": pdf})
    assert (unknown_fields(file), account.books.files.by_id[file.id].content) == ([], content)
    evidence = {"receipt": file.id, "uncategorized_text": "配達済み & signed"}

    staged = api.disputes.update(dispute.id, {"evidence": evidence, "submit": False})
    assert (staged.status, staged.evidence_details.has_evidence) == ("needs_response", True)
    assert dispute.submissions == []

    once = {"idempotency_key": "answer-1"}
    account.faults.add("lost_answer", times=1)
    with pytest.raises(stripe.APIConnectionError):
        api.disputes.update(dispute.id, {"submit": True}, once)
    again = api.disputes.update(dispute.id, {"submit": True}, once)
    assert again.status == "under_review"
    assert again.last_response.headers["Idempotent-Replayed"] == "true"
    with pytest.raises(stripe.IdempotencyError):
        api.disputes.update(dispute.id, {"submit": False}, once)
    with pytest.raises(stripe.InvalidRequestError, match="maximum number of evidence submissions"):
        api.disputes.update(dispute.id, {"submit": True})
    assert dispute.submissions == [evidence]


@pytest.mark.parametrize(
    ("options", "evidence", "refusal"),
    [
        ({"due_in": None}, {}, "does not allow"),
        ({"status": "lost"}, {}, "already closed"),
        ({}, {"receipt": "file_0"}, "No such file"),
        ({}, {"excuse": "x"}, "unknown parameter"),
        ({}, {"uncategorized_text": "x" * 20_001}, "at most 20000"),
    ],
)
def test_bad_evidence_is_refused(account, api, options, evidence, refusal):
    dispute = account.create_dispute(account.create_payment(), **options)
    with pytest.raises(stripe.InvalidRequestError, match=refusal):
        api.disputes.update(dispute.id, {"evidence": evidence})
    assert (dispute.evidence, dispute.submissions) == ({}, [])


def test_a_failed_invoice_is_retried_until_it_is_paid_or_the_subscription_ends(account, api, clock):
    subscription = account.create_subscription("10.00")
    clock.now = datetime(2026, 4, 2, 9, tzinfo=UTC)
    invoice = account.renew(subscription, "insufficient_funds")
    found = api.subscriptions.retrieve(subscription.id, {"expand": ["latest_invoice.payments"]})
    assert (found.status, found.latest_invoice.attempt_count) == ("past_due", 1)
    assert found.latest_invoice.next_payment_attempt == (clock() + 3 * DAY).timestamp()
    assert found["items"].data[0].current_period_end == (clock() + 30 * DAY).timestamp()
    [payment] = found.latest_invoice.payments
    assert api.payment_intents.retrieve(payment.payment.payment_intent).amount == 1000

    account.retry_invoice(invoice)
    assert (invoice.status, subscription.status) == ("paid", "active")
    invoice = account.renew(subscription, "expired_card")
    while invoice.next_payment_attempt:
        account.retry_invoice(invoice, "expired_card")
    assert (invoice.attempt_count, subscription.status) == (4, "canceled")
    assert ids(api.subscriptions.list()) == []
    assert ids(api.subscriptions.list({"status": "all"})) == [subscription.id]
    assert api.subscriptions.cancel(account.create_subscription().id).status == "canceled"


def test_an_old_version_has_the_old_links(account, api):
    subscription = account.create_subscription()
    old = {"stripe_version": OLD_VERSION}
    invoice = api.invoices.retrieve(subscription.invoice.id, None, old)
    assert (invoice.subscription, "parent" in invoice) == (subscription.id, False)
    intent = api.payment_intents.retrieve(invoice.payment_intent, None, old)
    assert (intent.invoice, ids(intent.charges)) == (invoice.id, [invoice.charge])
    assert "current_period_end" in api.subscriptions.retrieve(subscription.id, None, old)

    account.endpoint.api_version = OLD_VERSION
    event = account.emit("invoice.updated", subscription.invoice)
    assert "payment_intent" in json.loads(event.deliveries[0].body)["data"]["object"]
    assert "payment_intent" not in api.events.retrieve(event.id).data.object


def test_a_payout_takes_what_is_available_and_may_fail_after_it_was_paid(account, api, clock):
    account.create_refund(account.create_payment("100.00"), "10.00")
    account.create_balance_transaction("-2.00")
    clock.advance(2 * DAY)
    account.create_payment("50.00")
    payout = account.create_payout(reconciled=False)
    assert (payout.amount, ids(api.balance_transactions.list({"payout": payout.id}))) == (8500, [])
    account.reconcile_payout(payout)
    held = api.balance_transactions.list({"payout": payout.id, "expand": ["data.source"]})
    assert [(it.net, it.source and it.source.object) for it in held] == [
        *((-8500, "payout"), (-200, None), (-1000, "refund"), (9700, "charge"))
    ]
    account.advance_payout(payout, "failed")
    balance = api.balance.retrieve()
    assert (balance.available[0].amount, balance.pending[0].amount) == (8500, 4850)
    with pytest.raises(stripe.InvalidRequestError, match="automatic"):
        api.balance_transactions.list({"payout": account.create_payout("1.00").id})


def test_lists_page_in_both_directions_within_their_times(account, api, clock):
    start, made = int(clock().timestamp()), []
    for _ in range(8):
        made += [account.create_payment().id for _ in range(3)]
        clock.advance(timedelta(seconds=1))

    def listed(**params):
        return ids(api.payment_intents.list({"limit": 4, **params}).auto_paging_iter())

    assert listed() == made[::-1]
    assert listed(created={"gt": start, "lte": start + 4}) == made[3:15][::-1]
    assert listed(created={"gte": start + 1, "lt": start + 3}) == made[3:9][::-1]
    assert listed(created=start) == made[:3][::-1]
    assert listed(ending_before=made[4]) == made[5:]
    assert not api.payment_intents.list({"limit": 4, "starting_after": made[4]}).has_more
    account.list_lag = timedelta(seconds=2)
    assert listed() == made[:21][::-1]
    for bad in ({"limit": 101}, {"starting_after": "pi_0"}, {"status": "x"}, {"expand": ["id"]}):
        with pytest.raises(stripe.InvalidRequestError):
            api.payment_intents.list(bad)


def test_the_sdk_verifies_events_through_a_rotation(account, client, clock, endpoints):
    clock.now = datetime.fromtimestamp(time.time(), UTC)
    account.endpoint.enabled_events = ["payment_intent.succeeded"]
    old, new = account.secret, account.rotate_secret(keep_old=True)
    payment = account.create_payment(description="架空の商品")
    [delivery] = account.courier.deliver_due()
    for secret in (old, new):
        event = client.construct_event(*endpoints.received[0], secret)
        assert (event.data.object.id, event.livemode) == (payment.id, True)

    account.expire_old_secrets()
    account.courier.duplicate(delivery)
    with pytest.raises(stripe.SignatureVerificationError):
        client.construct_event(*endpoints.received[1], old)

    account.endpoint.thin = True
    payment = account.create_payment()
    account.courier.deliver_due()
    thin = client.parse_event_notification(*endpoints.received[2], new)
    assert (thin.type, thin.fetch_related_object().id) == (
        "v1.payment_intent.succeeded",
        payment.id,
    )
    assert thin.fetch_event().snapshot_event == account.events_about(payment)[-1].id


def test_events_are_retried_for_three_days_and_listed_for_thirty(account, api, clock, endpoints):
    start, other = clock(), account.add_endpoint("https://other.test", ["charge.failed"])
    assert [it.url for it in api.webhook_endpoints.list()] == [other.url, HOOK]
    endpoints.down.add(other.url)
    delivered, lost = account.create_charge(), account.create_charge(lose=True)
    failed_elsewhere = account.create_charge(decline="do_not_honor")
    account.courier.run_until(account.clock)
    assert 2.9 * DAY < clock() - start < 3 * DAY

    def listed(**params):
        return [(it.data.object.id, it.pending_webhooks) for it in api.events.list(params)]

    assert listed(delivery_success=False) == [(failed_elsewhere.id, 1), (lost.id, 1)]
    assert listed(delivery_success=True, type="charge.*") == [(delivered.id, 0)]
    assert listed(types=["charge.failed"]) == [(failed_elsewhere.id, 1)]
    account.create_refund(delivered)
    [first] = account.events_about(delivered)[:1]
    assert api.events.retrieve(first.id).data.object.amount_refunded == 0

    clock.now = start + 30 * DAY + timedelta(seconds=1)
    assert len(listed()) == 2
    with pytest.raises(stripe.InvalidRequestError, match="No such event"):
        api.events.list({"ending_before": first.id})


def test_keys_can_be_wrong_expired_or_lack_a_permission(account, api):
    account.create_payment()
    with pytest.raises(stripe.AuthenticationError, match="Invalid API Key"):
        api.charges.list(None, {"api_key": "rk_live_wrong"})
    account.key.permissions.remove("charge_read")
    assert len(api.payment_intents.list()) == 1
    with pytest.raises(stripe.PermissionError, match="'rak_charge_read'"):
        api.payment_intents.list({"expand": ["data.latest_charge"]})
    account.key.expired = True
    with pytest.raises(stripe.AuthenticationError) as refusal:
        api.payment_intents.list()
    assert refusal.value.error.code == "api_key_expired"


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("429", stripe.RateLimitError),
        *((kind, stripe.APIError) for kind in ("500", "503", "html", "cut_off")),
        ("down", stripe.APIConnectionError),
    ],
)
def test_a_list_can_break_off(account, api, fault, error):
    for _ in range(3):
        account.create_charge()
    account.faults.add(fault, only="charges", after=2)
    charges = api.charges.list({"limit": 1}).auto_paging_iter()
    assert next(charges).id != next(charges).id
    with pytest.raises(error):
        next(charges)


def test_a_seed_gives_the_same_bytes_whatever_is_read_meanwhile(account, api, clock):
    start, twin = clock(), StripeSandbox(clock, notify_url=HOOK)
    api.events.list()
    busy_month(account, clock)
    clock.now = start
    busy_month(twin, clock)
    assert [it.body for it in twin.notifications] == [it.body for it in account.notifications]
    assert re.fullmatch(r"rk_test_\w+", StripeSandbox(clock, livemode=False).api_key)
