"""One rate limit for an account, whoever asks."""

from types import SimpleNamespace

import pytest

from services.state.inquiry import pacer


@pytest.fixture
def waits(monkeypatch):
    """Real time stands still, and each sleep is noted instead."""
    noted = []
    monkeypatch.setattr(pacer, "time", SimpleNamespace(time_ns=lambda: 10**18, sleep=noted.append))
    return noted


def test_two_processes_take_turns_and_another_account_does_not_wait(world, waits):
    first, second = (pacer.SharedPacer(world.desk.db, "shop", 10) for _ in range(2))
    for each in (first, second, first, pacer.SharedPacer(world.desk.db, "funds", 10)):
        each.wait()
    assert waits == [0, 0.105, 0.21, 0]


def test_being_throttled_holds_everyone_back(world, waits):
    pacer.SharedPacer(world.desk.db, "shop", 10).pause(5)
    pacer.SharedPacer(world.desk.db, "shop", 10).wait()
    assert waits == [5]


def test_a_turn_booked_under_a_clock_that_was_ahead_is_not_waited_for(world, waits):
    shared = pacer.SharedPacer(world.desk.db, "shop", 10)
    true_time = pacer.time.time_ns
    pacer.time.time_ns = lambda: true_time() + 3600 * 10**9
    shared.wait()
    pacer.time.time_ns = true_time
    for _ in range(2):
        shared.wait()
    assert waits == [0, 0, 0.105]
