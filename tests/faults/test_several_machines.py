"""Several receivers and workers on one PostgreSQL."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from services.domain.clock import system_clock
from services.domain.errors import StoreUnavailable
from services.providers.webhooks import ReceiptVerdict
from services.receiver.inbox import Inbox
from services.receiver.recording import record_arrivals
from services.store import database
from services.store.dirty import lock_account
from services.workflows.checks.runs import load_check, request_check
from tests import bodies
from tests.faults.site import postgresql_only
from tests.processes import eventually
from tests.world import FINANCE

pytestmark = postgresql_only
PER_SECOND = 10


def arrival(world, body):
    headers, content = world.waffo.signed(body)
    signed = {"x-signature": headers["X-SIGNATURE"]}
    return world.inbox.judge(world.desk.account("shop"), signed, content)


def test_two_receivers_and_two_workers_do_everything_once_within_one_rate_limit(site):
    world = site.world
    site.send_events_to_the_handler()
    site.configure({"requests_per_second": PER_SECOND})
    for _ in range(2):
        site.start("work")
    receivers = [site.start_receiver() for _ in range(2)]
    eventually(lambda: (world.folder / "work.log").read_text().count("is running") == 2)
    payments, transfers = ([new() for _ in range(40)] for new in (site.payment, site.transfer))
    copies = [(receiver, each) for each in payments + transfers for receiver in receivers]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda copy: site.post(*copy), copies))

    assert {answer.status_code for answer in answers} == {200}
    assert sum("RECEIVED" in answer.text for answer in answers) == 40
    assert [row["receipts"] for row in world.rows("events")] == [2] * 80
    eventually(lambda: site.is_caught_up() and len(site.told()) >= 40)

    world.clock.now, began = system_clock(), time.monotonic()
    check_id = request_check(world.desk, FINANCE, "shop")
    eventually(lambda: load_check(world.desk, check_id).finished_at)
    # A slow machine can only make this longer.
    assert time.monotonic() - began >= 40 / PER_SECOND

    ids = sorted(payment.object_id for payment in payments)
    inquiries = [r for r in world.waffo.requests if r.url.path.endswith("/order/inquiry")]
    assert sorted(json.loads(r.content)["acquiringOrderId"] for r in inquiries) == ids
    assert load_check(world.desk, check_id).planned == 40
    assert sorted(payment for payment, _ in site.told()) == ids
    site.verify()


def test_an_event_that_commits_after_a_later_one_is_not_skipped(world):
    with world.desk.db.write() as slow:
        record_arrivals(slow, world.desk.keyring, [arrival(world, bodies.payment(id_="A1"))])
        world.post(bodies.payment(id_="A2"))
        world.derive()
        assert [row["id"] for row in world.rows("payments")] == ["A2"]
    world.derive()
    assert sorted(row["id"] for row in world.rows("payments")) == ["A1", "A2"]


def test_receivers_with_the_same_events_in_opposite_orders_do_not_deadlock(world):
    together = Barrier(2)

    def commit(entries):
        together.wait(60)
        return Inbox(world.desk).commit(entries, [])

    with ThreadPoolExecutor(2) as pool:
        for batch in range(3):
            entries = [arrival(world, bodies.payment(id_=f"A{batch}-{n}")) for n in range(100)]
            first, second = pool.map(commit, (entries, entries[::-1]))
            pairs = {frozenset(pair) for pair in zip(first, reversed(second), strict=True)}
            assert pairs == {frozenset({ReceiptVerdict.STORED, ReceiptVerdict.DUPLICATE})}


def test_a_workers_lock_holds_up_no_receiver_and_nobody_waits_for_ever(world):
    with world.desk.db.write() as worker:
        lock_account(worker, "shop")
        assert world.post(bodies.payment()).status == 200
        with pytest.raises(StoreUnavailable), world.desk.db.write(0.1) as impatient:
            lock_account(impatient, "shop")


def test_a_worker_that_freezes_loses_its_lock(world, monkeypatch):
    world.post(bodies.payment())
    monkeypatch.setattr(database, "FROZEN_AFTER_SECONDS", 2)
    with pytest.raises(StoreUnavailable), world.desk.db.write() as frozen:
        monkeypatch.setattr(database, "FROZEN_AFTER_SECONDS", 60)
        lock_account(frozen, "shop")
        world.derive()
    assert world.one("payments")["status"] == "PAY_SUCCESS"
