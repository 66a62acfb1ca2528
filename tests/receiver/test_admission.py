"""What is accepted, refused, or kept without being applied."""

import json
from datetime import timedelta

import pytest
from sqlalchemy import select

from services.demo.sandbox import SixmmSandbox
from services.providers.sixmm.signatures import notification_signature, request_signature
from services.store.tables.facts import receipts
from tests import bodies

SIMULATED = {"provider": "6mm", "environment": "simulated", "agent_code": "SANDBOX"}


def money_state(world):
    world.derive()
    return [row for what in ("events", "payments", "transfers") for row in world.rows(what)]


def test_6mms_published_signature_vector():
    params = {
        "sign": "ignored",
        "nonce": "nonce-1",
        "amount": "10.00",
        "currency": "",
        "timestamp": 1713024000,
        "agentCode": "AGENT001",
    }
    published = "dcb87a1b3133116a34df461f3bc61824b657ea42be4342ddf2335461df40d383"
    assert request_signature("secret", params) == published


def test_6mms_notification_signature_has_no_separators():
    body = b'{"orderType":"transfer","orderId":123,"targetStatus":"SUCCESS"}'
    computed = "ae9dc8a246ab3942f98934950dcfaac5e4d49d7f200193313162208923d85736"
    assert notification_signature("secret", "1713024000", "nonce-1", body) == computed


@pytest.mark.parametrize("signature", [None, "", "not base64 !", "AAAA", "é"])
def test_a_bad_signature_changes_nothing_and_does_not_make_the_retry_a_duplicate(world, signature):
    _, content = world.waffo.signed(bodies.payment())
    headers = {} if signature is None else {"X-SIGNATURE": signature}
    assert world.inbox.receive("shop", headers, content).status == 401
    assert money_state(world) == []
    assert world.open_cases() == ["invalid_signature"]

    assert world.post(bodies.payment()).status == 200
    world.derive()
    assert world.one("payments")["status"] == "PAY_SUCCESS"
    assert world.one("events")["receipts"] == 1


def test_a_changed_body_does_not_verify(world):
    headers, content = world.waffo.signed(bodies.payment())
    assert world.inbox.receive("shop", headers, content.replace(b"100", b"900")).status == 401
    headers, content = world.sixmm.signed(bodies.transfer())
    assert world.inbox.receive("funds", headers, content.replace(b"10.", b"90.")).status == 401


def test_another_merchants_event_is_refused_though_the_provider_signed_it(world):
    assert world.post(bodies.payment(merchant="M-other")).status == 401
    assert world.post(bodies.chargeback(merchantId="M-other")).status == 401
    assert world.post(bodies.transfer(agentCode="OTHER"), "funds").status == 401
    assert money_state(world) == []
    assert world.open_cases() == ["wrong_account", "wrong_account"]


def test_a_simulated_transfer_never_pays_a_live_order(world):
    world.import_orders(world.order("T1", "unpaid", "10.00", "USDT"), account="funds")
    assert world.post(bodies.transfer(environment="SIMULATED"), "funds").status == 401
    assert money_state(world) == []
    assert world.open_cases() == ["wrong_account"]
    assert world.one("orders")["notified_status"] is None

    assert world.post(bodies.transfer(), "funds").body == b'{"result":"RECEIVED"}'
    world.derive()
    assert world.one("transfers")["status"] == "SUCCESS"


@pytest.mark.parametrize("url", ["funds", "trial"])
def test_6mm_is_routed_by_the_bodys_environment(world, url):
    world.reconfigure(accounts={"trial": SIMULATED | {"secrets": [world.sixmm.secret]}})
    world.post(bodies.transfer(environment="SIMULATED", amount="1"), url)
    world.post(bodies.transfer(environment=None, amount="2"), url)
    world.derive()
    assert {row["account"]: row["amount"] for row in world.rows("transfers")} == {
        "trial": "1.00",
        "funds": "2.00",
    }


def test_the_simulated_accounts_secret_cannot_sign_live_money(world):
    world.reconfigure(accounts={"trial": SIMULATED | {"secrets": ["known to testers"]}})
    tester = SixmmSandbox(world.clock, secret="known to testers")
    assert world.post(bodies.transfer(), "trial", signer=tester).status == 401
    assert money_state(world) == []


@pytest.mark.parametrize(("skew", "status"), [(300, 200), (-300, 200), (301, 401), (-301, 401)])
def test_6mms_timestamp_must_be_within_five_minutes(world, skew, status):
    sender = SixmmSandbox(lambda: world.clock() + timedelta(seconds=skew))
    assert world.post(bodies.transfer(), "funds", signer=sender).status == status


def test_every_active_key_is_tried_and_the_one_that_matched_is_recorded(world):
    (world.folder / "next.pub").write_text(world.waffo.upcoming_key().public_base64)
    world.reconfigure(
        accounts={
            "shop": {"provider_key_files": ["waffo.pub", "next.pub"]},
            "funds": {"secrets": ["newer", world.sixmm.secret]},
        }
    )
    assert world.post(bodies.payment(id_="A1")).status == 200
    world.waffo.rotate_key()
    assert world.post(bodies.payment(id_="A2")).status == 200
    assert world.post(bodies.transfer(), "funds").status == 200

    with world.desk.db.read() as connection:
        old, new, sixmm = connection.scalars(select(receipts.c.signer).order_by(receipts.c.id))
    assert old != new
    assert sixmm == "secret 2"


def test_6mm_compares_bodies_without_ts_and_refuses_any_other_difference(world):
    answers = [
        world.post(body, "funds").status
        for body in (
            bodies.transfer(),
            bodies.transfer(ts=2),
            bodies.transfer(amount="99.00"),
            bodies.transfer(amount="99.00"),
        )
    ]
    world.derive()
    assert answers == [200, 200, 409, 409]
    assert world.one("transfers")["amount"] == "10.00"
    assert world.open_cases() == ["body_conflict"]


def test_waffos_other_body_is_acknowledged_and_only_other_money_is_a_conflict(world):
    world.post(bodies.payment())
    assert world.post(bodies.payment(orderDescription="resent", orderAmount="100")).status == 200
    world.derive()
    assert world.open_cases() == []

    assert world.post(bodies.payment(orderAmount="1.00")).status == 200
    world.derive()
    assert world.one("payments")["amount"] == "100.00"
    assert (world.one("events")["receipts"], world.one("events")["bodies"]) == (3, 3)
    assert world.open_cases() == ["body_conflict"]


def test_warnings_are_never_merged_and_both_names_are_one_key(world):
    def warning(id_, event="liquidation.warning"):
        fields = {"agentCode": "SANDBOX", "agentUserId": "u", "episode": "1", "eventType": "FIRST"}
        return world.post({"event": event, "notificationId": id_, **fields}, "funds").body

    assert b"RECEIVED" in warning("1")
    assert b"RECEIVED" in warning("2")
    assert b"DUPLICATE" in warning("1", "LIQUIDATION_WARNING")


def test_order_ids_too_large_for_a_float_stay_apart(world):
    for order_id in (2**63, 2**63 + 1):
        body = bodies.transfer(orderId=order_id, orderNo=f"T{order_id}")
        assert b"RECEIVED" in world.post(body, "funds").body


@pytest.mark.parametrize(
    "body",
    [
        {"eventType": "PAYOUT_NOTIFICATION", "result": {"orderStatus": "PAY_SUCCESS"}},
        b"not JSON",
        b"[]",
        b"\xff\xfe",
        b"[" * 100_000,
        bodies.payment(id_=None),
        bodies.payment(id_="A\x00"),
        bodies.payment(id_="A" * 300),
        json.dumps(bodies.payment(id_="\ud800")).encode(),
        *(bodies.payment(orderAmount=bad) for bad in ("NaN", "1e999999", "-5", "1,5", ["1"])),
    ],
    ids=lambda body: str(body)[-40:].encode("unicode_escape").decode(),
)
def test_a_signed_body_that_cannot_be_applied_is_kept_and_blocks_nothing(world, body):
    assert world.post(body).status == 200
    world.post(bodies.payment(id_="good"))
    world.derive()
    assert [row["id"] for row in world.rows("payments")] == ["good"]
    assert len(world.rows("events")) == 2
    assert world.open_cases() == ["unknown_event"]


def test_odd_free_text_does_not_cost_the_money_fact(world):
    body = bodies.payment("ORDER_CLOSE", orderFailedReason="no\x00\ud800", orderUpdatedAt="soon")
    world.post(json.dumps(body).encode())
    world.derive()
    assert world.one("payments")["reason"] == "no\ufffd\ufffd"
