"""The worker: every lane of background work."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic

from services.admin.alerts.lanes import alert_lanes
from services.admin.maintenance.catching_up import catch_up_lane
from services.admin.maintenance.erasing_again import erase_again
from services.admin.metrics import serving_metrics
from services.core.desk import Desk
from services.core.loops import Lane
from services.domain.errors import PaydeskError
from services.state.inquiry.retrying import probe_lane
from services.state.outbox.lanes import outbox_lanes
from services.state.projection import derive_next
from services.state.projection.everything import follow_changed_rules
from services.store.clock_steps import bring_waits_back
from services.store.heartbeat import Heartbeat
from services.store.uptime import BEAT_EVERY, WORKER, last_seen
from services.workflows.actions.lanes import action_lanes
from services.workflows.checks.checker import Checker
from services.workflows.recovery.lanes import incident_lanes
from services.workflows.support.lanes import token_lanes

IDLE_SECONDS = 0.3
AFTER_FAILURE_SECONDS = 3
STOP_WITHIN_SECONDS = 10

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._heartbeat = Heartbeat(WORKER)
        self._rules_unchecked = list(desk.accounts.values())
        self.lanes = [Lane("state", self._derive)]
        for provider in desk.accounts.values():
            self.lanes += Checker(desk, provider).lanes()
            self.lanes += [probe_lane(desk, provider), catch_up_lane(desk, provider)]
        for feature in (action_lanes, token_lanes, incident_lanes, outbox_lanes, alert_lanes):
            self.lanes += feature(desk)
        self.lanes.append(Lane("erasures", lambda _stop: erase_again(desk)))

    def run_once(self) -> None:
        """Do all that is due, and all that follows from it."""
        never = Event()
        while any([self._drain(lane, never) for lane in self.lanes]):  # noqa: C419 - each gets a turn
            pass

    def _drain(self, lane: Lane, stop: Event) -> bool:
        """Then bring the state up to date, which the next lane goes by."""
        worked = bool(lane.turn(stop))
        while self._derive(stop):
            worked = True
        return worked

    def _derive(self, _stop: Event) -> bool:
        """Beats here: a worker that cannot derive state is stalled, whatever else it does."""
        desk = self._desk
        with desk.db.read() as connection:
            seen_at = last_seen(connection, WORKER)
        if seen_at is None or abs(desk.clock() - seen_at) >= BEAT_EVERY:
            with desk.db.write() as connection:
                self._heartbeat.beat(connection, desk.clock())
            bring_waits_back(desk.db, desk.clock())
        while self._rules_unchecked:
            follow_changed_rules(desk, self._rules_unchecked[-1])
            self._rules_unchecked.pop()
        rounds = [derive_next(desk, provider) for provider in desk.accounts.values()]
        if any(rounds):
            desk.db.give_way()
        return any(subjects is not None for subjects in rounds)


@contextmanager
def running(lanes: Sequence[Lane]) -> Iterator[None]:
    """Each lane in its own thread. Work that is cut off at the end is done again later."""
    stop = Event()
    threads = [
        Thread(target=_run, args=(lane, stop), name=lane.name, daemon=True) for lane in lanes
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = monotonic() + STOP_WITHIN_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - monotonic()))


@contextmanager
def working(desk: Desk) -> Iterator[None]:
    with serving_metrics(desk), running(Worker(desk).lanes):
        yield


def _run(lane: Lane, stop: Event) -> None:
    while not stop.is_set():
        try:
            pause = 0 if lane.turn(stop) else IDLE_SECONDS
        except Exception as error:
            trace = not isinstance(error, PaydeskError)
            logger.error("%s: %s", lane.name, error, exc_info=trace)
            pause = AFTER_FAILURE_SECONDS
        stop.wait(pause)
