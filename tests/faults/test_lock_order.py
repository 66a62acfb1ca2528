"""Writers of the quarantine take PostgreSQL's locks in the receiver's order."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from sqlalchemy import select, text

from services.providers.webhooks import ReceiptVerdict
from services.receiver import inbox, quarantine
from services.receiver.inbox import Inbox
from services.store.tables.facts import receipts
from services.store.tables.quarantine import refusal_counts, refusals
from services.workflows.recovery.reverify import reverify
from tests import bodies
from tests.faults.site import postgresql_only
from tests.processes import eventually
from tests.state.deliveries.scenes import trust_key
from tests.world import FINANCE

pytestmark = postgresql_only
WAITING = text("SELECT count(*) FROM pg_locks WHERE :pid = ANY(pg_blocking_pids(pid))")


@pytest.fixture
def rotated(world):
    """Requests that a receiver with only the old key judged, with the new key trusted since."""
    contents = [bodies.payment(id_=f"A{number}") for number in range(8)]
    provider = world.desk.account("shop")

    def judged(content):
        headers, content = world.waffo.signed(content)
        return world.inbox.judge(provider, {"x-signature": headers["X-SIGNATURE"]}, content)

    accepted = judged(contents[0])
    new_key = world.waffo.rotate_key()
    refused = [judged(content) for content in contents]
    for refusal in refused:
        world.inbox.commit([refusal], [])
    trust_key(world, new_key)
    return accepted, refused


@pytest.mark.parametrize(
    ("module", "step", "with_event"),
    [(inbox, "record_arrivals", True), (quarantine, "mark_dirty", False)],
    ids=["holding an event", "holding a refusal"],
)
def test_reverify_meets_a_receiver_in_mid_commit_and_both_succeed(
    world, rotated, monkeypatch, caplog, module, step, with_event
):
    accepted, refused = rotated
    real, started = getattr(module, step), []

    def then_let_reverify_catch_up(connection, *arguments):
        result = real(connection, *arguments)
        if not started:
            started.append(pool.submit(reverify, world.desk, FINANCE))
            ours = {"pid": connection.scalar(text("SELECT pg_backend_pid()"))}
            eventually(lambda: connection.scalar(WAITING, ours))
        return result

    monkeypatch.setattr(module, step, then_let_reverify_catch_up)
    with ThreadPoolExecutor(1) as pool:
        verdicts = Inbox(world.desk).commit([accepted] * with_event + refused, [])
        assert started[0].result().accepted == len(refused)
    assert verdicts == [ReceiptVerdict.STORED] * with_event + [ReceiptVerdict.REFUSED] * len(
        refused
    )
    assert caplog.text == ""
    with world.desk.db.read() as connection:
        assert set(connection.scalars(select(refusals.c.attempts))) == {2}


def test_two_reverifications_at_once_accept_each_request_once(world, rotated):
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(reverify, [world.desk] * 2, [FINANCE] * 2))
    with world.desk.db.read() as connection:
        stored = connection.scalars(select(receipts.c.id)).all()
    assert sum(result.accepted for result in results) == len(stored) == len(rotated[1])


def test_two_receivers_count_refusals_that_they_met_in_opposite_orders(world, caplog):
    def receiver(accounts):
        ours, verdicts = Inbox(world.desk), []
        for number in range(25):
            counts = []
            for account in accounts:
                ours.judge(world.desk.account(account), {}, b"unsigned %d" % number)
                counts += ours.limiter.take_counts()
            together.wait(30)
            verdicts += ours.commit([inbox.Beat()], counts)
        return set(verdicts)

    together = Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        verdicts = list(pool.map(receiver, [["shop", "funds"] * 3, ["funds", "shop"] * 3]))
    assert verdicts == [{ReceiptVerdict.STORED}] * 2
    assert caplog.text == ""
    with world.desk.db.read() as connection:
        assert connection.scalars(select(refusal_counts.c.refused)).all() == [150, 150]
