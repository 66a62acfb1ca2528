"""The job queue's own promises, whatever its jobs mean."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from services.store.jobs import (
    FIRST_IN_CHAIN,
    HIGH,
    LOW,
    NORMAL,
    Job,
    Queue,
    chain_is_idle,
    enqueue,
)
from tests.world import START

MINUTE = timedelta(minutes=1)
QUEUE = Queue("test", 2 * MINUTE, (HIGH, NORMAL, LOW))


def job(key, due_at=START, account="shop", **fields):
    return Job(QUEUE.name, account, key, due_at, **fields)


@pytest.fixture
def connection(world):
    with world.desk.db.write() as connection:
        yield connection


def due(connection, now=START, *conditions, limit=10):
    return [job.key for job in QUEUE.due(connection, "shop", now, *conditions, limit=limit)]


def claim(connection, now=START):
    return QUEUE.claim(connection, QUEUE.due(connection, "shop", now)[0], now)


def test_an_urgent_job_overtakes_older_ones_but_not_before_its_time(connection):
    routine = [job(f"routine {n}", START - n * MINUTE) for n in (1, 2, 3)]
    urgent = [job("urgent", priority=HIGH), job("not yet", START + MINUTE, priority=HIGH)]
    enqueue(connection, [job("spare", START - 9 * MINUTE, priority=LOW), *routine, *urgent])
    assert due(connection) == ["urgent", "routine 3", "routine 2", "routine 1", "spare"]
    assert due(connection, limit=2) == ["urgent", "routine 3"]


def test_a_repeat_gives_the_job_the_earlier_time_and_the_higher_priority(connection):
    enqueue(connection, [job("a", priority=LOW, parent="run")])
    claimed = claim(connection)
    enqueue(connection, [job("a", START + MINUTE, priority=HIGH)])
    assert due(connection) == []
    assert QUEUE.finish(connection, claimed) == job("a", priority=HIGH, parent="run", attempts=1)
    assert due(connection, START + 9 * MINUTE) == []


def test_a_job_goes_with_the_transaction_that_enqueued_it(world):
    def fail_after_enqueueing():
        with world.desk.db.write() as connection:
            enqueue(connection, [job("a")])
            raise KeyError

    with pytest.raises(KeyError):
        fail_after_enqueueing()
    with world.desk.db.read() as connection:
        assert due(connection) == []


def test_a_worker_whose_job_was_taken_over_can_no_longer_change_it(connection):
    enqueue(connection, [job("a")])
    first = claim(connection)
    assert QUEUE.renew(connection, first, START + MINUTE)
    assert due(connection, START + 2 * MINUTE) == []
    now = START + 3 * MINUTE
    second = claim(connection, now)
    assert not QUEUE.renew(connection, first, now)
    assert not QUEUE.retry_later(connection, first, now)
    assert QUEUE.finish(connection, first) is None
    assert QUEUE.retry_later(connection, second, now + MINUTE)
    assert (due(connection, now), due(connection, now + MINUTE)) == ([], ["a"])


def test_a_lease_from_a_clock_that_was_far_ahead_does_not_count(connection):
    enqueue(connection, [job("a")])
    claim(connection, START + 60 * MINUTE)
    assert due(connection) == ["a"]


def test_a_chain_goes_in_order_or_one_at_a_time(connection):
    first = job("first", START + MINUTE, chain="c", position=1)
    enqueue(connection, [first, job("second", chain="c", position=2), job("free", position=3)])
    assert due(connection, START, FIRST_IN_CHAIN) == ["free"]
    assert due(connection, START, chain_is_idle(START)) == ["second", "free"]
    now = START + MINUTE
    claimed = QUEUE.claim(connection, first, now)
    assert due(connection, now, chain_is_idle(now)) == ["free"]
    QUEUE.finish(connection, claimed)
    assert due(connection, now, FIRST_IN_CHAIN) == ["second", "free"]


def test_only_a_job_that_can_be_claimed_is_work(world, connection):
    other = next(name for name in world.desk.accounts if name != "shop")
    enqueue(connection, [job("a", priority=LOW), job("a", START + MINUTE, other)])
    assert QUEUE.accounts_with_work(connection, START) == {"shop"}
    claim(connection)
    assert QUEUE.accounts_with_work(connection, START) == set()
    assert QUEUE.accounts_with_work(connection, START + 2 * MINUTE) == {"shop", other}


def test_workers_that_saw_the_same_jobs_claim_each_once(world):
    database, keys = world.desk.db, [f"{n:02}" for n in range(20)]
    with database.write() as connection:
        enqueue(connection, [job(key) for key in keys])
        seen = QUEUE.due(connection, "shop", START, limit=len(keys))

    def try_to_claim(job):
        with database.write() as connection:
            return QUEUE.claim(connection, job, START)

    with ThreadPoolExecutor(4) as pool:
        claimed = pool.map(try_to_claim, [job for job in seen for _ in range(4)])
        assert sorted(job.key for job in claimed if job) == keys
