import json
from contextlib import contextmanager

import httpx
import pytest

from services.core.serving import serve_in_thread
from services.domain.errors import StoreUnavailable
from services.receiver.app import receiver_app
from services.workflows.support.checkout import checkout_routes
from tests.workflows.support.helpers import everything_stored

ORDER = {
    "order_id": "1001",
    "status": "pending",
    "amount": "49.00",
    "currency": "USD",
    "created_at": "2026-06-01T00:00:00Z",
    "payment_request_id": "req-1",
}


@pytest.fixture
def world(new_world):
    return new_world(accounts={"shop": {"orders_token": "shop-token"}})


@pytest.fixture
def post(world):
    app = receiver_app(world.desk, checkout_routes(world.desk))
    with serve_in_thread(app) as url, httpx.Client(base_url=url, trust_env=False) as client:

        def send(body=ORDER, account="shop", authorization="Bearer shop-token"):
            content = body if isinstance(body, str) else json.dumps(body)
            return client.post(
                f"/orders/{account}", content=content, headers={"Authorization": authorization}
            )

        yield send


def test_an_announced_attempt_lets_the_worker_find_a_payment_that_was_never_notified(world, post):
    assert post().json() == {"result": "stored"}
    world.waffo.create_payment("49.00", order_id="1001", request_id="req-1", notify=False)
    world.later(minutes=3)
    world.work()
    assert world.one("payments", order_id="1001")["status"] == "PAY_SUCCESS"


def test_two_shops_may_announce_the_same_order_id(world, post):
    assert post(ORDER | {"shop": "EU"}).json() == {"result": "stored"}
    assert post(ORDER | {"shop": "eu "}).json() == {"result": "duplicate"}
    assert post(ORDER | {"shop": "jp", "amount": "5"}).json() == {"result": "stored"}
    assert post(ORDER | {"shop": "a\nb"}).status_code == 400
    world.derive()
    assert sorted(row["amount"] for row in world.rows("orders")) == ["49.00", "5.00"]


def test_a_late_repeat_does_not_undo_a_newer_status(world, post):
    post()
    world.later(minutes=1)
    post(ORDER | {"status": "paid"})
    world.later(minutes=1)
    repeat = post()
    world.derive()
    assert (repeat.status_code, repeat.json()) == (200, {"result": "duplicate"})
    assert world.one("orders")["status"] == "paid"
    assert len(everything_stored(world)["order_records"]) == 2


@pytest.mark.parametrize("amount", ["9007199254740993.01", "1.234"])
def test_json_numbers_are_exact(world, post, amount):
    body = json.dumps(ORDER | {"order_id": 12345678901234567890123}).replace('"49.00"', amount)
    assert post(body).status_code == 200
    world.derive()
    assert world.one("orders", id="12345678901234567890123")["amount"] == amount


def test_only_the_accounts_token_opens_it(world, post):
    for authorization in (
        "",
        "Bearer",
        "Bearer shop-toke",
        "Basic shop-token",
        "Bearer é".encode(),
    ):
        assert post(authorization=authorization).status_code == 401
    assert [post(account=name).status_code for name in ("funds", "other")] == [404, 404]
    assert everything_stored(world)["order_records"] == []


def test_a_bad_body_is_refused_with_the_field_named(world, post):
    changes = [
        {"amount": "abc"},
        {"amount": -1},
        {"amount": "1.234"},
        {"amount": float("nan")},
        {"currency": None},
        {"status": True},
        {"order_id": {"id": 1}},
        {"order_id": "a\0b"},
        {"order_id": "\ud800"},
        {"created_at": "01/02/2026"},
        {"payment_requst_id": "req-1"},
    ]
    for change in changes:
        answer = post(ORDER | change)
        assert (answer.status_code, repr(next(iter(change))) in answer.text) == (400, True), change
    for body in ("", "[]", "{}", "[" * 100_000, json.dumps(ORDER)[:-1] + ', "amount": "1"}'):
        assert post(body).status_code == 400
    assert post(" " * 2**20 + "{}").status_code == 413
    assert everything_stored(world)["order_records"] == []


def test_an_order_whose_commit_fails_is_not_acknowledged(world, post, monkeypatch):
    write = world.desk.db.write

    @contextmanager
    def failing_at_commit(*wait):
        with write(*wait) as connection:
            yield connection
            raise StoreUnavailable("disk full")

    with monkeypatch.context() as patch:
        patch.setattr(world.desk.db, "write", failing_at_commit)
        assert post().status_code == 503
    assert post().json() == {"result": "stored"}
