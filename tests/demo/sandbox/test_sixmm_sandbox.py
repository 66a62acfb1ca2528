import itertools
import json
from datetime import timedelta

import httpx
import pytest

from services.demo.sandbox import Courier, SixmmSandbox
from services.demo.sandbox.sixmm.signing import sign_request, sign_webhook


@pytest.fixture
def sixmm(clock):
    return SixmmSandbox(clock, notify_url="http://127.0.0.1/hook")


@pytest.fixture
def ask(sixmm, clock):
    client = httpx.Client(transport=httpx.MockTransport(sixmm.handle))
    nonces = itertools.count()

    def ask(call, **params):
        stamp = {"timestamp": int(clock().timestamp()), "nonce": f"n{next(nonces)}"}
        params = {"agentCode": sixmm.agent_code} | stamp | params
        body = {"sign": sign_request(sixmm.secret, params)} | params
        return client.post(f"http://127.0.0.1/v1/agent/{call}", json=body).json()

    return ask


def test_signatures_match_the_known_vectors():
    params = {"nonce": "nonce-1", "amount": "10.00", "currency": "", "sign": "ignored"}
    params |= {"timestamp": 1713024000, "agentCode": "AGENT001"}
    assert sign_request("secret", params) == (
        "dcb87a1b3133116a34df461f3bc61824b657ea42be4342ddf2335461df40d383"
    )
    body = b'{"orderType":"transfer","orderId":123,"targetStatus":"SUCCESS"}'
    assert sign_webhook("secret", "1713024000", "nonce-1", body) == (
        "ae9dc8a246ab3942f98934950dcfaac5e4d49d7f200193313162208923d85736"
    )


def test_an_order_is_found_only_in_its_own_environment_and_direction(sixmm, ask):
    sixmm.create_transfer("5.50", order_no="t-1", direction="OUT", environment="SIMULATED")
    right = {"orderNo": "t-1", "orderType": "TRANSFER_OUT", "environment": "SIMULATED"}
    found = ask("query-order", **right)
    assert (found["code"], found["status"], found["amount"]) == (0, "SUCCESS", "5.50")
    assert "orderId" not in found
    assert ask("query-order", **right | {"environment": "PRODUCTION"})["code"] == 6109
    assert ask("query-order", **right | {"orderType": "TRANSFER_IN"})["code"] == 6109
    assert ask("query-order", **right | {"orderType": "transfer"})["code"] == 102002


def test_wallet_transfers_have_their_own_query_and_no_notification(sixmm, ask):
    sixmm.create_wallet_transfer(order_no="w-1", status="PROCESSING")
    assert ask("wallet-transfer-status", agentOrderNo="w-1")["status"] == "PROCESSING"
    assert ask("list-orders")["total"] == 0
    assert sixmm.notifications == []


def test_orders_are_listed_by_page_and_time(sixmm, ask, clock):
    for number in range(5):
        sixmm.create_transfer(order_no=f"t-{number}")
        clock.advance(timedelta(hours=1))
    found = ask("list-orders", page=2, pageSize=3, startTime="2026-03-02T10:00:00Z")
    assert (found["total"], [it["orderNo"] for it in found["orders"]]) == (4, ["t-1"])
    assert ask("list-orders", page=0)["code"] == 102003


def test_signature_time_and_nonce_are_checked(ask, clock):
    assert ask("list-orders", sign="0" * 64)["code"] == 6001
    assert ask("list-orders", timestamp=int(clock().timestamp()) - 301)["code"] == 6002
    assert [ask("list-orders", nonce="once")["code"] for _ in range(2)] == [0, 6003]


def test_each_change_is_announced_by_its_own_event(sixmm):
    transfer = sixmm.create_transfer(status="PROCESSING")
    sixmm.advance_transfer(transfer, "DEAD")
    sixmm.advance_transfer(transfer, "SUCCESS")
    reversal = sixmm.reverse(transfer)
    sixmm.warn_of_liquidation()
    bodies = [json.loads(record.body) for record in sixmm.notifications]
    assert [(it["event"], it.get("orderId"), it.get("targetStatus")) for it in bodies] == [
        ("transfer.dead", transfer.id, "DEAD"),
        ("transfer.completed", transfer.id, "SUCCESS"),
        ("reverse.completed", reversal.id, "SUCCESS"),
        ("transfer.completed", transfer.id, "REVERSED"),
        ("liquidation.warning", None, None),
    ]


def test_a_retry_has_the_same_body_a_fresh_stamp_and_ends_at_any_2xx(clock):
    seen, statuses = [], iter([401, 409, 204])

    def send(url, headers, body):
        seen.append((headers["X-Agent-Timestamp"], headers["X-Agent-Nonce"], body))
        assert headers["X-Agent-Signature"] == sign_webhook("s", *seen[-1])
        return httpx.Response(next(statuses))

    courier = Courier(clock, send)
    SixmmSandbox(clock, secret="s", courier=courier, notify_url="/hook").create_transfer()
    courier.run_until(clock)
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [3, 3, 1]
    assert courier.notifications[0].delivered
