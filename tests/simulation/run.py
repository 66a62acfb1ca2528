"""One seed: some hours of trade and faults, then two days of peace."""

import os
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx
from sqlalchemy import func, select

from services.checks.runs import request_check
from services.domain.errors import StoreUnavailable
from services.intake.inbox import Inbox
from services.store.tables.work import uptime
from services.store.uptime import RECEIVER
from services.worker import Worker
from tests.simulation import invariants
from tests.simulation.crashes import Commits, Crash
from tests.simulation.stillness import stillness
from tests.simulation.stories import ORDINARY, PLANTED, Market
from tests.world import FINANCE, START, World

STEPS = 16
# The faults end before a provider's retries do; `lose` stands for longer outages.
STEP_SECONDS = (1, 30, 90, 600, 1800)
PEACE_HOURS = (0.1, 1, 5, 8, 8, 12, 14)
IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
EVENTS = {"events_url": "https://handler.test/", "events_secret": "whsec_" + "c2VjcmV0" * 4}


@dataclass(frozen=True)
class Report:
    violations: list[str]
    # Of everything that was sent, answered and stored.
    digest: str
    faults: dict[str, int]


def simulate(seed):
    simulation = Simulation(seed)
    with (
        TemporaryDirectory(prefix="paydesk-simulation-", dir=IN_MEMORY) as folder,
        stillness(seed, simulation.now),
        simulation.commits.installed(),
    ):
        accounts = {"shop": EVENTS, "funds": EVENTS}
        world = World(Path(folder), f"sqlite:///{folder}/s.db", with_shop=True, accounts=accounts)
        with closing(world):
            return simulation.run(world)


class Simulation:
    def __init__(self, seed):
        self.random = Random(seed)
        self.commits = Commits(self.random)
        self.faults = self.commits.struck
        self.world = None
        # Each seed has its own mix: a rare fault shows best where the others are quiet.
        self.receiver_risk = self.random.choice([0.05, 0.15, 0.3])
        self.worker_risk = self.random.choice([0, 0.03, 0.1])
        self.network_risk = self.random.choice([0.05, 0.15, 0.3])
        self.new_key = None
        self.acknowledged = set()
        self.watch = invariants.Watch()

    def now(self):
        return self.world.clock() if self.world else START

    def run(self, world):
        self.world, random = world, self.random
        self._receive, world.courier.send = world.courier.send, self._send
        market = Market(world, random)
        tales = random.sample(ORDINARY, 5) + random.sample(PLANTED, 3)
        stories = [(random.randrange(STEPS - 4), tale(market)) for tale in tales]
        for step in range(STEPS):
            self._pass(timedelta(seconds=random.choice(STEP_SECONDS)))
            for begins, story in stories:
                if step >= begins:
                    next(story, None)
            self._change_the_weather()
            self._deliver_badly()
            if not self._happens("worker outage", 0.2):
                self._work()
        self._make_peace()
        for hours in PEACE_HOURS:
            self._pass(timedelta(hours=hours))
            world.courier.deliver_due()
            self._work()
        violations = invariants.check(world, market.planted, self.acknowledged, self.faults)
        return Report(self.watch.violations + violations, _digest(world), dict(self.faults))

    def _happens(self, fault, chance):
        happens = self.random.random() < chance
        self.faults[fault] += happens
        return happens

    def _pass(self, time):
        """A receiver that is up beats all the while."""
        world = self.world
        world.clock.advance(time)
        if world.receiver_is_up:
            latest = select(func.max(uptime.c.id)).filter_by(part=RECEIVER).scalar_subquery()
            with world.desk.db.write() as connection:
                connection.execute(uptime.update().filter_by(id=latest).values(seen_at=self.now()))

    def _change_the_weather(self):
        world, random = self.world, self.random
        if not world.receiver_is_up and random.random() < 0.5:
            self._start_receiver()
        elif self._happens("receiver outage", 0.08):
            world.receiver_is_up = False
        if self.new_key and random.random() < 0.4:
            self._configure_new_key()
        elif not self.faults["key rotation"] and self._happens("key rotation", 0.05):
            self.new_key = world.waffo.rotate_key()
            world.sixmm.secret = "rotated-secret"
        for name in ("waffo", "sixmm", "woo", "handler"):
            peer = getattr(world, name)
            if random.random() < 0.5:
                peer.faults.clear()
            if self._happens(f"{name} failing", 0.15):
                kind = random.choice(sorted(peer.fault_kinds - {"delay", "html"}) + _html(name))
                peer.faults.add(kind, times=random.choice([1, 4, None]))
        if self._happens("check now", 0.05):
            request_check(world.desk, FINANCE)

    def _configure_new_key(self):
        world = self.world
        (world.folder / "new.pub").write_text(self.new_key)
        shop = {"provider_key_files": ["new.pub", "waffo.pub"]}
        funds = {"secrets": [world.sixmm.secret]}
        world.reconfigure(accounts={"shop": shop, "funds": funds})
        self.new_key, world.receiver_is_up = None, True

    def _deliver_badly(self):
        courier, random = self.world.courier, self.random
        due = courier.due()
        random.shuffle(due)
        for notification in due:
            if not self._happens("delay", self.network_risk):
                courier.resend(notification)
        if courier.notifications and self._happens("duplicate", 0.5):
            courier.duplicate(random.choice(courier.notifications))

    def _send(self, url, headers, body):
        if self._happens("lost request", self.network_risk):
            raise httpx.ConnectTimeout("Lost on the way")
        self.faults["refusal"] += bool(self.new_key and self.world.receiver_is_up)
        try:
            with self.commits.at_risk(self.receiver_risk):
                answer = self._receive(url, headers, body)
        except Crash:
            self._start_receiver()
            raise httpx.ReadError("The receiver died") from None
        if answer.is_success:
            self.acknowledged.add(body)
        if self._happens("lost answer", self.network_risk):
            raise httpx.ReadTimeout("Lost on the way back")
        return answer

    def _start_receiver(self):
        world = self.world
        world.inbox, world.receiver_is_up = Inbox(world.desk), True
        world.inbox.beat()

    def _work(self):
        world = self.world
        try:
            with suppress(StoreUnavailable), self.commits.at_risk(self.worker_risk):
                world.worker.run_once()
        except Crash:
            world.worker = Worker(world.desk)
        self.watch.look(world)

    def _make_peace(self):
        world = self.world
        self.receiver_risk = self.worker_risk = self.network_risk = 0
        if self.new_key:
            self._configure_new_key()
        if not world.receiver_is_up:
            self._start_receiver()
        for peer in (world.waffo, world.sixmm, world.woo, world.handler):
            peer.faults.clear()


def _html(name):
    """A handler's HTTP 200 is an acknowledgement, whatever page comes with it."""
    return [] if name == "handler" else ["html"]


def _digest(world):
    said = [(each.body, each.attempts) for each in world.courier.notifications]
    told = [request.content for request in world.handler.requests]
    asked = [request.content for request in world.waffo.requests]
    stored = [world.rows(what) for what in ("payments", "deliveries", "exceptions")]
    return sha256(repr((said, told, asked, stored)).encode()).hexdigest()[:16]
