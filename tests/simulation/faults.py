"""Injects faults: in the network, in the stand-ins, and in the receiver and the worker."""

from contextlib import suppress
from datetime import timedelta
from functools import partial

import httpx
from sqlalchemy import func, select

from services.demo.direct_inbox import DirectInbox
from services.domain.errors import StoreUnavailable
from services.store.continuity.uptime import RECEIVER
from services.store.tables.work import uptime
from services.worker import Worker
from services.workflows.checks.runs import request_check
from tests.simulation.crashes import Crash
from tests.simulation.reach import events_in, states_in, stripe_states_in
from tests.simulation.scene import Stretch
from tests.world import FINANCE

# Longer than any provider retries.
LONG_OUTAGE = timedelta(hours=26)
# Before a list breaks off, its pages have this many items, so that it has several.
SHORT_PAGE = 3


class Faults:
    def __init__(self, scene, commits):
        self.scene, self.world, self.random = scene, scene.world, scene.random
        self.commits = commits
        # Each seed draws its own rates, because a rare fault shows best when the others are quiet.
        self.receiver_risk = self.random.choice([0.05, 0.15, 0.3])
        self.worker_risk = self.random.choice([0, 0.03, 0.1])
        self.network_risk = self.random.choice([0.05, 0.15, 0.3])
        self.are_over = False
        self._new_key = None
        self._failing, self._answers, self._listed = set(), [], []
        self._apis = ("waffo", "sixmm", "woo", *["stripe"] * scene.history.has_stripe)
        self._receive, self.world.courier.send = self.world.courier.send, self._send
        for name in self._apis:
            peer = getattr(self.world, name)
            peer.handle = partial(self._answer, name, peer.handle)

    def pass_time(self, time):
        """Moves the clock. A running receiver records uptime; otherwise the providers retry."""
        world = self.world
        if not world.receiver_is_up:
            world.courier.run_until(world.clock, world.clock() + time)
            return
        world.clock.advance(time)
        latest = select(func.max(uptime.c.id)).filter_by(part=RECEIVER).scalar_subquery()
        with world.desk.db.write() as connection:
            connection.execute(uptime.update().filter_by(id=latest).values(seen_at=world.clock()))

    def change(self):
        world, random = self.world, self.random
        if not world.receiver_is_up and random.random() < 0.5:
            self.start_receiver()
        elif world.receiver_is_up and self._happens("receiver outage", 0.08):
            self.stop_receiver()
        if self._new_key and random.random() < 0.4:
            self._configure_new_key()
        elif not self.scene.faults["key rotation"] and self._happens("key rotation", 0.05):
            self._new_key, self.scene.old_key = world.waffo.rotate_key(), Stretch(world.clock())
            world.sixmm.secret = "rotated-secret"
            world.stripe.rotate_secret()
        for name in (*self._apis, "handler"):
            peer = getattr(world, name)
            if random.random() < 0.5:
                self._mend(name)
            if self._happens(f"{name} failing", 0.15):
                kind = random.choice(sorted(peer.fault_kinds - {"delay", "html"}) + _html(name))
                peer.faults.add(kind, times=random.choice([1, 4, None]), **self._when(name))
                self._failing.add(name)
        if self._happens("check now", 0.05):
            request_check(world.desk, FINANCE)

    def deliver(self):
        courier, random = self.world.courier, self.random
        due = courier.due()
        random.shuffle(due)
        for notification in due:
            if not (self.world.receiver_is_up and self._happens("delay", self.network_risk)):
                courier.resend(notification)
        if courier.notifications and self._happens("duplicate", 0.5):
            courier.duplicate(random.choice(courier.notifications))

    def work(self):
        world, scene = self.world, self.scene
        scene.is_worked_off = False
        if self._happens("worker outage", 0.2):
            return
        struck, self._answers, self._listed = self.commits.number_struck, [], []
        try:
            with suppress(StoreUnavailable), self.commits.at_risk(self.worker_risk):
                world.worker.run_once()
        except Crash:
            world.worker = Worker(world.desk)
        if self.commits.number_struck == struck:
            scene.is_worked_off = True
            scene.reach.catch_up(self._answers, self._listed)
        else:
            scene.reach.may_have_read(self._answers)

    def stop_api(self, name):
        """Takes the API of Waffo or Stripe down until `change` happens to repair it."""
        getattr(self.world, name).faults.add("down")
        self._failing.add(name)

    def stop_receiver(self):
        if self.world.receiver_is_up:
            self.world.receiver_is_up = False
            self.scene.outages.append(Stretch(self.world.clock()))

    def start_receiver(self):
        self.world.inbox = DirectInbox(self.world.desk)
        self.world.inbox.beat()
        self.scene.note_receiver_up()

    def end(self):
        self.are_over, self.receiver_risk, self.worker_risk = True, 0, 0
        if self._new_key:
            self._configure_new_key()
        if not self.world.receiver_is_up:
            self.start_receiver()
        for name in (*self._apis, "handler"):
            self._mend(name)

    def _when(self, name):
        """Stripe's API may fail at once, or in the middle of one of its lists."""
        if name != "stripe" or not self._happens("list that breaks off", 0.6):
            return {}
        only = self.random.choice(["events", "events", "charges", "balance_transactions"])
        return {"only": only, "after": self.random.randint(1, 2)}

    def _happens(self, fault, chance):
        happens = not self.are_over and self.random.random() < chance
        self.scene.faults[fault] += happens
        return happens

    def _mend(self, name):
        getattr(self.world, name).faults.clear()
        self._failing.discard(name)

    def _configure_new_key(self):
        world = self.world
        (world.folder / "new.pub").write_text(self._new_key)
        shop = {"provider_key_files": ["new.pub", "waffo.pub"]}
        funds = {"secrets": [world.sixmm.secret]}
        cards = {"cards": {"secrets": [world.stripe.secret]}} if "stripe" in self._apis else {}
        world.reconfigure(accounts={"shop": shop, "funds": funds, **cards})
        self._new_key, self.scene.old_key.end = None, world.clock()
        self.scene.note_receiver_up()

    def _answer(self, name, handle, request):
        if name == "stripe":
            return self._answer_as_stripe(handle, request)
        answer = handle(request)
        # With an old key, paydesk cannot verify what the provider answers.
        is_sound = name not in self._failing and (name == "woo" or not self._new_key)
        if is_sound and answer.is_success:
            self._answers += states_in(self.scene.history, answer.json())
        elif answer.is_success:
            # A failing API gives some good answers among its bad ones.
            with suppress(ValueError):
                self.scene.reach.may_have_read(states_in(self.scene.history, answer.json()))
        return answer

    def _answer_as_stripe(self, handle, request):
        if "stripe" in self._failing:
            if "limit" in request.url.params:
                request.url = request.url.copy_set_param("limit", SHORT_PAGE)
            return handle(request)
        answer, history = handle(request), self.scene.history
        if answer.is_success:
            self._answers += stripe_states_in(history, answer.json())
            self._listed += events_in(history, answer.json())
        return answer

    def _send(self, url, headers, body):
        scene = self.scene
        if not self.world.receiver_is_up:
            raise httpx.ConnectError("The receiver is down")
        if self._happens("lost request", self.network_risk):
            raise httpx.ConnectTimeout("Lost on the way")
        sent = next(each for each in self.world.courier.notifications if each.body is body)
        news, struck = (sent.object_id, scene.history.told[sent]), self.commits.number_struck
        scene.faults["refusal"] += bool(self._new_key)
        scene.reach.offer(body, *news)
        try:
            with self.commits.at_risk(self.receiver_risk):
                answer = self._receive(url, headers, body)
        except Crash:
            self.start_receiver()
            raise httpx.ReadError("The receiver died") from None
        if answer.is_success:
            scene.reach.acknowledge(body, *news)
        elif self.commits.number_struck == struck:
            scene.reach.knock(*news)
        if self._happens("lost answer", self.network_risk):
            raise httpx.ReadTimeout("Lost on the way back")
        if answer.is_success:
            scene.reach.confirmed.add(body)
        return answer


def _html(name):
    """The shop's handler gets no HTML fault, as its HTTP 200 would count as an acknowledgement."""
    return [] if name == "handler" else ["html"]
