"""Notifications passed on in the provider's own protocol."""

import hmac
import json

import httpx
import pytest
from waffo import Waffo
from waffo.types.config import Environment, WaffoConfig

from services.providers.webhooks import Reply
from services.workflows.recovery.reverify import reverify
from tests.state.outbox.shops import (
    RELAY,
    both,
    import_as_history,
    keep_trying,
    onward,
    rebuild_one_by_one,
    waffo_success,
)
from tests.world import FINANCE


class NoNetwork:
    def send(self, request):
        raise AssertionError("The SDK may call nothing")


@pytest.fixture
def world(new_world):
    world = new_world(accounts=both(RELAY))
    world.handler.answer = waffo_success(world)
    return world


@pytest.fixture
def sdk_shop(world):
    config = WaffoConfig(
        api_key=world.waffo.api_key,
        private_key=world.waffo.merchant_private_key,
        waffo_public_key=world.waffo.public_key,
        environment=Environment.SANDBOX,
        merchant_id=world.waffo.merchant_id,
        http_transport=NoNetwork(),
    )
    handler = Waffo(config).webhook()

    def answer(request):
        result = handler.handle_webhook(request.content.decode(), request.headers["X-SIGNATURE"])
        headers = {"Content-Type": "application/json", "X-SIGNATURE": result.response_signature}
        return httpx.Response(200, content=result.response_body, headers=headers)

    world.handler.answer = answer
    return world


def bodies(world):
    return [request.content for request in world.handler.received]


def test_the_official_handler_accepts_each_notification_once(sdk_shop):
    world = sdk_shop
    world.waffo.create_refund(world.waffo.create_payment(description="架空の商品"))
    world.waffo.renew(world.waffo.create_subscription())
    world.work()
    sent = [notification.body for notification in world.waffo.notifications]
    for body in sent:
        world.post(body)
    world.work()
    rebuild_one_by_one(world)
    assert sorted(bodies(world)) == sorted(sent)
    assert {row["state"] for row in onward(world)} == {"delivered"}
    inbound = world.rows("deliveries", direction="inbound")
    assert onward(world)[0].keys() == inbound[0].keys()


def test_types_that_the_official_handler_fails_are_one_case_and_block_nothing(sdk_shop):
    world = sdk_shop
    for number in range(3):
        world.post({"eventType": "NEW_NOTIFICATION", "result": {"n": number}})
    world.post(b"not JSON")
    payment = world.waffo.create_payment()
    world.waffo.create_chargeback(payment)
    world.waffo.create_refund(payment, "1.00")
    world.work()
    assert len(onward(world, state="delivered")) == 2
    keep_trying(world, hours=4)
    assert [row["attempts"] for row in onward(world, state="failed")] == [3] * 5
    assert world.open_cases().count("onward_failed") == 1


@pytest.mark.parametrize(
    "change",
    [
        {"status_code": 202},
        {"content": b'{"message":"failed"}'},
        {"content": b'{"message":"success","more":1}'},
        {"Content-Type": "text/html"},
        {"X-SIGNATURE": ""},
    ],
)
def test_waffos_rule_judges_the_answer(world, change):
    good = waffo_success(world)
    world.handler.answer = httpx.Response(
        change.get("status_code", 200),
        content=change.get("content", good.content),
        headers={n: change.get(n, good.headers[n]) for n in ("Content-Type", "X-SIGNATURE")},
    )
    world.waffo.create_payment()
    world.work()
    assert [row["state"] for row in onward(world)] == ["retrying"]


def test_6mm_is_signed_afresh_for_each_attempt(world):
    world.handler.answer = 500
    world.sixmm.create_transfer()
    world.work()
    world.handler.answer = 204
    keep_trying(world, hours=1)
    first, second = (request.headers for request in world.handler.received)
    assert bodies(world) == [world.sixmm.notifications[0].body] * 2
    assert first["X-Agent-Nonce"] != second["X-Agent-Nonce"]
    assert int(second["X-Agent-Timestamp"]) == world.clock().timestamp()
    signed = (second["X-Agent-Timestamp"] + second["X-Agent-Nonce"]).encode() + bodies(world)[1]
    wanted = hmac.digest(world.sixmm.secret.encode(), signed, "sha256").hex()
    assert second["X-Agent-Signature"] == wanted
    assert [row["state"] for row in onward(world)] == ["delivered"]


def test_another_body_of_the_same_event_is_not_relayed(world):
    world.waffo.create_payment("100.00")
    world.work()
    (first,) = bodies(world)
    world.post(first.replace(b"100.00", b"900.00"))
    world.post(json.dumps(json.loads(first), indent=1).encode())
    world.work()
    assert bodies(world) == [first]


def test_one_that_names_no_merchant_is_relayed(world):
    world.post({"eventType": "REFUND_NOTIFICATION", "result": {"acquiringRefundOrderId": "R1"}})
    world.work()
    assert [(row["object_id"], row["state"]) for row in onward(world)] == [("R1", "delivered")]


def test_history_is_relayed_only_if_the_provider_sends_it_again(world):
    world.waffo.create_payment(lose=True)
    import_as_history(world)
    world.work()
    assert bodies(world) == []
    world.post(world.waffo.notifications[0].body)
    world.work()
    assert len(bodies(world)) == 1


@pytest.mark.parametrize("before", [{}, RELAY | {"mode": "beside"}])
def test_neither_copies_nor_the_time_without_a_url_are_relayed_later(new_world, before):
    world = new_world(accounts=both(before))
    payment = world.waffo.create_payment(status="PAY_IN_PROGRESS")
    world.post({"eventType": "NEW_NOTIFICATION"})
    world.work()
    world.reconfigure(accounts=both(RELAY | {"mode": "front"}))
    rebuild_one_by_one(world)
    world.waffo.advance_payment(payment)
    world.work()
    assert [row["status"] for row in onward(world)] == ["PAY_SUCCESS"]


def test_a_reverified_one_is_relayed(world):
    new_key = world.waffo.rotate_key()
    world.waffo.create_payment()
    world.work()
    assert bodies(world) == []
    (world.folder / "waffo.pub").write_text(new_key)
    world.reconfigure()
    reverify(world.desk, FINANCE)
    world.work()
    assert bodies(world) == [world.waffo.notifications[0].body]


@pytest.mark.parametrize("event", ["transfer.completed", "something.new"])
def test_a_provider_may_be_acknowledged_with_any_success_status(world, monkeypatch, event):
    monkeypatch.setattr(world.desk.account("funds").webhooks, "reply", lambda _: Reply(202, b""))
    body = {"agentCode": world.sixmm.agent_code, "event": event, "orderNo": "T1"}
    world.post(json.dumps(body).encode(), "funds")
    world.work()
    assert [json.loads(request.content) for request in world.handler.received] == [body]
