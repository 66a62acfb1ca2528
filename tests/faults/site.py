"""A world whose receivers and workers are real processes, with every peer on loopback."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from threading import Event

import httpx
import pytest

from services.admin.maintenance.verifying import compare_with_rebuild
from services.core.access.integrity import verify_chain
from services.domain.clock import system_clock
from services.state.projection import backlog_size
from tests.browser.harness import free_port
from tests.processes import answers, eventually, started

_POSTGRESQL = bool(os.environ.get("PAYDESK_TEST_DATABASE_URL"))
sqlite_only = pytest.mark.skipif(_POSTGRESQL, reason="About SQLite")
postgresql_only = pytest.mark.skipif(not _POSTGRESQL, reason="Needs PAYDESK_TEST_DATABASE_URL")

EVENTS_SECRET = "whsec_" + "c2VjcmV0" * 4
MAX_PER_SENDER = 3000


class Site(ExitStack):
    def __init__(self, world):
        super().__init__()
        self.world = world
        # A kept connection could be closing just as it is used again.
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = self.enter_context(httpx.Client(trust_env=False, timeout=30, limits=limits))
        self._apis = {
            "shop": {"api_url": self.enter_context(world.waffo.serve())},
            "funds": {"api_url": self.enter_context(world.sixmm.serve())},
        }
        self.configure()

    def configure(self, shop=None, **overrides):
        """For the processes that start from now on."""
        self._apis["shop"] |= shop or {}
        self.world.write_config(accounts=self._apis, **overrides)

    def send_events_to_the_handler(self):
        events = {"events_url": "https://handler.test/", "events_secret": EVENTS_SECRET}
        self.world.reconfigure(accounts={"shop": events})
        self.configure({"events_url": self.enter_context(self.world.handler.serve())})

    def start(self, *arguments, **variables):
        ours = {k: v for k, v in os.environ.items() if not k.startswith("PAYDESK_")}
        return self.enter_context(started(self.world.folder, *arguments, env=ours | variables))

    def start_receiver(self):
        port = free_port()
        process = self.start("receive", PAYDESK_RECEIVER__PORT=str(port))
        process.port, process.url = port, f"http://127.0.0.1:{port}"
        eventually(lambda: answers(f"{process.url}/healthz"), patience=180)
        return process

    def payment(self):
        """The notification of a new one."""
        self.world.clock.now = system_clock()
        return self.world.courier.about(self.world.waffo.create_payment().id)[0]

    def transfer(self):
        self.world.clock.now = system_clock()
        return self.world.courier.about(self.world.sixmm.create_transfer().order_no)[0]

    def post(self, receiver, notification):
        account = "shop" if notification.sender is self.world.waffo else "funds"
        headers, body = notification.sender.signed(notification.body)
        return self.http.post(f"{receiver.url}/webhooks/{account}", headers=headers, content=body)

    def status(self, receiver, notification):
        """None if there was no answer."""
        try:
            return self.post(receiver, notification).status_code
        except httpx.TransportError:
            return None

    @contextmanager
    def traffic(self, receiver, senders=4, pause=0.01):
        """New payments until the block or the receiver ends. Yields each one's answer so far."""
        statuses, stop = {}, Event()

        def send():
            for _ in range(MAX_PER_SENDER):
                notification = self.payment()
                statuses[notification] = self.status(receiver, notification)
                if statuses[notification] is None or stop.wait(pause):
                    return

        with ThreadPoolExecutor(senders) as pool:
            sending = [pool.submit(send) for _ in range(senders)]
            try:
                yield statuses
            finally:
                stop.set()
        for sender in sending:
            sender.result()

    def stored(self):
        return {row["object_id"] for row in self.world.rows("events")}

    def is_caught_up(self):
        with self.world.desk.db.read() as connection:
            return backlog_size(connection) == 0

    def told(self):
        """The payment that each request to the shop was about, and its event's id."""
        events = [json.loads(request.content) for request in list(self.world.handler.received)]
        return [(event["data"]["id"], event["id"]) for event in events]

    def verify(self):
        self.world.clock.now = system_clock()
        assert compare_with_rebuild(self.world.desk) == []
        assert verify_chain(self.world.desk).problem is None
