import csv
import json
from datetime import timedelta

import httpx
import pytest
from waffo.types.generated import models

from services.core.serving import serve_in_thread
from services.demo.sandbox import Courier, WaffoSandbox
from services.demo.sandbox.courier import send_on_loopback

WINDOW = {"startTime": "2026-03-01T00:00:00+08:00", "endTime": "2026-06-01T00:00:00+08:00"}


@pytest.fixture
def waffo(clock):
    """Its merchant answers 500 until `courier.send` is replaced."""
    courier = Courier(clock, lambda *_: httpx.Response(500))
    return WaffoSandbox(clock, courier=courier, notify_url="http://127.0.0.1/old")


def request_for(waffo, path, params, url="http://127.0.0.1/api/v1"):
    body = json.dumps(params).encode()
    headers = {"X-API-KEY": waffo.api_key, "X-SIGNATURE": waffo.merchant_key.sign(body)}
    return httpx.Request("POST", url + path, headers=headers, content=body)


def ask(waffo, path, **params):
    return waffo.handle(request_for(waffo, path, params))


def verdict(answer):
    return answer.status_code, answer.json()["code"]


def test_a_refused_notification_is_tried_eight_times_on_the_schedule(waffo, clock):
    waffo.create_payment()
    waffo.courier.run_until(clock)
    [record] = waffo.notifications
    seconds = [(it.at - record.triggered_at).total_seconds() for it in record.attempts]
    assert seconds == [0, 30, 90, 330, 2130, 16530, 45330, 74130]
    assert record.finally_failed


@pytest.mark.parametrize(
    ("status", "media_type", "body", "signer", "accepted"),
    [
        (200, "application/json; charset=utf-8", b'{"message":"success"}', "merchant_key", True),
        (201, "application/json", b'{"message":"success"}', "merchant_key", False),
        (200, "text/plain", b'{"message":"success"}', "merchant_key", False),
        (200, "application/json", b'{"message": "success"}', "merchant_key", False),
        (200, "application/json", b'{"message":"success"}', "key", False),
    ],
)
def test_only_the_exact_signed_answer_counts(waffo, status, media_type, body, signer, accepted):
    headers = {"Content-Type": media_type, "X-SIGNATURE": getattr(waffo, signer).sign(body)}
    assert waffo.accepts(httpx.Response(status, headers=headers, content=body)) is accepted


def test_the_portal_log_tells_delivered_retrying_and_finally_failed_apart(waffo, clock):
    sent_to = []
    waffo.courier.send = lambda url, *_: sent_to.append(url) or waffo.acknowledgement()
    failed = waffo.create_payment(lose=True)
    waffo.create_payment(notify=False)
    waffo.courier.run_until(clock)
    retrying, delivered = waffo.create_payment(lose=True), waffo.create_payment()
    waffo.notify_url = "http://127.0.0.1/new"
    waffo.courier.deliver_due()

    rows = csv.DictReader(waffo.portal_log_csv().splitlines())
    assert [(row["Order ID"], row["Status"], row["Next retry"]) for row in rows] == [
        (delivered.id, "SUCCESS", ""),
        (retrying.id, "FAILED", "2026-03-03T05:36:00Z"),
        (failed.id, "FAILED", ""),
    ]
    assert sent_to == ["http://127.0.0.1/old"]


def test_the_same_seed_gives_the_same_bodies(clock):
    def body(seed):
        waffo = WaffoSandbox(clock, seed=seed, notify_url="/hook")
        waffo.create_payment()
        return waffo.notifications[0].body

    assert body(1) == body(1) != body(2)


def test_only_a_periods_outcome_is_announced_as_a_period_change(waffo):
    subscription = waffo.create_subscription(max_attempts=2, notify=False)
    waffo.renew(subscription, "ORDER_CLOSE")
    waffo.retry_renewal(subscription, "ORDER_CLOSE")
    events = [record.event.removesuffix("_NOTIFICATION") for record in waffo.notifications]
    assert events == ["PAYMENT", "PAYMENT", "SUBSCRIPTION_PERIOD_CHANGED"]
    assert subscription.status == "ACTIVE"
    assert waffo.add_payment_method(subscription).amount == "0.00"


@pytest.mark.parametrize(("header", "code"), [("X-API-KEY", "A0001"), ("X-SIGNATURE", "A0002")])
def test_a_request_needs_the_key_and_the_merchants_signature(waffo, header, code):
    request = request_for(waffo, "/order/inquiry", {"acquiringOrderId": "A1"})
    request.headers[header] = "wrong"
    assert verdict(waffo.handle(request)) == (401, code)


@pytest.mark.parametrize("first", [0, 1])
def test_chargebacks_are_listed_in_capped_pages_of_at_most_three_months(clock, first):
    waffo = WaffoSandbox(clock, first_page=first, max_page_size=2)
    cases = [waffo.create_chargeback(waffo.create_payment()) for _ in range(3)]
    params = WINDOW | {"merchantId": waffo.merchant_id, "pageSize": 100, "pageNum": first + 1}
    page = ask(waffo, "/chargeback/list", **params).json()["data"]
    assert [it["chargebackId"] for it in page["records"]] == [cases[0].id]
    assert (page["total"], page["size"], page["pages"]) == (3, 2, 2)
    too_long = params | {"endTime": "2026-06-01T00:00:01+08:00"}
    assert verdict(ask(waffo, "/chargeback/list", **too_long)) == (400, "A0003")


def test_cases_payouts_and_tokens_can_be_inquired_about(waffo):
    merchant, payment = {"merchantId": waffo.merchant_id}, waffo.create_payment()
    first = waffo.create_chargeback(payment)
    second = waffo.create_chargeback(payment, first_cycle=first, deadline=timedelta(days=1))
    ids = {"chargebackId": second.id, "originalOrderId": payment.id}
    case = ask(waffo, "/chargeback/inquiry", **merchant, **ids).json()["data"]
    assert case["relevantChargebackId"] == first.id
    assert case["expiryDateTime"] == "2026-03-03T09:00:00.000Z"

    payout = waffo.advance_payout(waffo.create_payout(), "SUCCESS", "FULL_REVERSED")
    paid_out = ask(waffo, "/payout/inquiry", payoutRequestId=payout.request_id).json()["data"]
    assert paid_out["subStatus"] == "FULL_REVERSED"
    for data, model in (case, models.ChargebackDetailResponse), (paid_out, models.PayoutOrderData):
        assert data.keys() <= {field.alias or name for name, field in model.model_fields.items()}

    token, _ = waffo.create_token(), waffo.create_token()
    found = ask(waffo, "/tokenization/inquiry", merchantInfo=merchant, tokenId=token.id)
    assert [it["tokenId"] for it in found.json()["data"]] == [token.id]


def test_a_fault_hits_only_the_calls_it_was_asked_for(waffo):
    hit, spared = waffo.create_payment(request_id="r-1"), waffo.create_payment(request_id="r-11")
    waffo.faults.add("E0001", times=2, only=hit.request_id)
    asked = [spared, hit, hit, hit]
    answers = [ask(waffo, "/order/inquiry", paymentRequestId=it.request_id) for it in asked]
    assert [verdict(it) for it in answers] == [(200, "0"), *[(500, "E0001")] * 2, (200, "0")]
    assert len(waffo.requests) == 4

    waffo.faults.add("unsigned")
    assert "X-SIGNATURE" not in ask(waffo, "/order/inquiry", acquiringOrderId=hit.id).headers
    waffo.faults.clear()
    assert "X-SIGNATURE" in ask(waffo, "/order/inquiry", acquiringOrderId=hit.id).headers


@pytest.mark.parametrize("in_process", [True, False])
def test_being_down_or_slow_is_a_transport_error_to_the_caller(waffo, in_process, caplog):
    transport = httpx.MockTransport(waffo.handle) if in_process else httpx.HTTPTransport()
    with waffo.serve() as url, httpx.Client(transport=transport) as client:
        waffo.faults.add("down", times=1)
        waffo.faults.add("delay", times=1, seconds=60)
        with pytest.raises(httpx.TransportError):
            client.post(f"{url}/order/inquiry")
        with pytest.raises(httpx.ReadTimeout):
            client.post(f"{url}/order/inquiry", timeout=httpx.Timeout(5, read=0.2))
        assert client.post(f"{url}/order/inquiry").status_code == 401
    assert caplog.records == []


def test_the_courier_sends_nothing_beyond_loopback(monkeypatch):
    monkeypatch.setattr("services.demo.sandbox.courier._client", lambda: pytest.fail("It was sent"))
    with pytest.raises(ValueError, match="loopback only"):
        send_on_loopback("https://shop.invalid/hook", {}, b"{}")


def test_a_port_in_use_is_named(waffo):
    with waffo.serve() as url:
        port = httpx.URL(url).port
        with pytest.raises(OSError, match=f"port {port}"), serve_in_thread(None, port=port):
            pass
