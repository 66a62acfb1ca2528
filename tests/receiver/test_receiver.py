"""The receiver over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from sqlalchemy import event, exc
from waffo import Environment, Waffo, WaffoConfig
from waffo.utils import rsa_utils

from services.core.serving import serve_in_thread
from services.receiver.app import receiver_app
from tests import bodies


@pytest.fixture
def client(world):
    with (
        serve_in_thread(receiver_app(world.desk)) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=30) as client,
    ):
        yield client


def post(client, signer, body, account="shop"):
    headers, content = signer.signed(body)
    return client.post(f"/webhooks/{account}", headers=headers, content=content)


def test_the_official_sdk_signs_what_we_accept_and_verifies_our_answers(world, client):
    body = json.dumps(bodies.payment(orderDescription="抹茶"), ensure_ascii=False)
    signature = rsa_utils.sign(body, world.waffo.key.private_base64)
    as_waffo = WaffoConfig(
        "key",
        world.waffo.key.private_base64,
        world.waffo.merchant_key.public_base64,
        Environment.SANDBOX,
        bodies.MERCHANT,
    )
    verifier = Waffo(as_waffo).webhook()

    for sent, status, text in ((signature, 200, "success"), ("AAAA", 401, "failed")):
        answer = client.post("/webhooks/shop", content=body, headers={"X-SIGNATURE": sent})
        assert (answer.status_code, answer.text) == (status, f'{{"message":"{text}"}}')
        assert answer.headers["content-type"] == "application/json"
        assert verifier.verify_signature(answer.text, answer.headers["x-signature"])
    assert world.one("events")["status"] == "PAY_SUCCESS"


def test_copies_arriving_together_are_one_event_and_all_succeed(world, client):
    with ThreadPoolExecutor(16) as pool:
        transfers = pool.map(
            lambda _: post(client, world.sixmm, bodies.transfer(), "funds"), range(16)
        )
        payments = pool.map(lambda _: post(client, world.waffo, bodies.payment()), range(16))
        results = sorted(answer.json()["result"] for answer in transfers)
        assert {answer.text for answer in payments} == {'{"message":"success"}'}

    assert results == ["DUPLICATE"] * 15 + ["RECEIVED"]
    assert [row["receipts"] for row in world.rows("events")] == [16, 16]


def test_nothing_is_acknowledged_while_commits_fail_and_the_retry_is_stored(world, client):
    def refuse(_connection):
        raise exc.OperationalError("COMMIT", None, OSError("disk I/O error"))

    event.listen(world.desk.db.engine, "commit", refuse)
    waffo = post(client, world.waffo, bodies.payment())
    assert (waffo.status_code, waffo.text) == (503, '{"message":"failed"}')
    assert post(client, world.sixmm, bodies.transfer(), "funds").status_code == 503
    assert client.get("/healthz").status_code == 503
    event.remove(world.desk.db.engine, "commit", refuse)
    assert world.rows("events") == []

    assert client.get("/healthz").status_code == 200
    assert post(client, world.waffo, bodies.payment()).status_code == 200
    assert world.one("events")["receipts"] == 1


def test_an_unknown_account_is_404(world, client):
    assert post(client, world.waffo, bodies.payment(), "nobody").status_code == 404


@pytest.mark.parametrize(("size", "status"), [(2**20, 200), (2**20 + 1, 413)])
def test_the_body_may_be_one_mebibyte(world, client, size, status):
    content = json.dumps(bodies.payment()).encode().ljust(size)
    assert post(client, world.waffo, content).status_code == status
    chunked = client.post(
        "/webhooks/shop", headers=world.waffo.headers_for(content), content=iter([content])
    )
    assert chunked.status_code == status
