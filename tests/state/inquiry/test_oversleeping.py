from types import SimpleNamespace

from services.state.inquiry.pacer import SharedPacer


def test_a_request_that_slept_through_its_turn_waits_behind_those_that_came_since(
    world, monkeypatch
):
    pacer = SharedPacer(world.desk.db, "shop", per_second=10)
    time = SimpleNamespace(now=1000.0, stalls=[2.0])

    def sleep(seconds):
        time.now += seconds
        if time.stalls:
            time.now += time.stalls.pop()
            pacer.wait()

    clock = SimpleNamespace(time_ns=lambda: round(time.now * 1e9), sleep=sleep)
    monkeypatch.setattr("services.state.inquiry.pacer.time", clock)
    pacer.wait()
    assert time.now >= 1002.1


def test_a_turn_that_passed_while_it_was_booked_is_not_used(world, monkeypatch):
    time = SimpleNamespace(now=1000.0, turns=[])

    class SlowPacer(SharedPacer):
        def _reserve(self, delay, length):
            end = super()._reserve(delay, length)
            time.now += 0.5
            time.turns.append((end - length) / 1e6)
            return end

    def sleep(seconds):
        time.now += seconds

    clock = SimpleNamespace(time_ns=lambda: round(time.now * 1e9), sleep=sleep)
    monkeypatch.setattr("services.state.inquiry.pacer.time", clock)
    SlowPacer(world.desk.db, "shop", per_second=10).wait()
    assert time.turns == [1000, time.now]
