"""The demo's paydesk installation: its store, keys and clock, and the route for notifications."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from pathlib import Path

import httpx

from services.core.desk import Desk, create_store, open_desk
from services.demo.imports import store_orders
from services.demo.market import WEBHOOKS, Market
from services.demo.settings import demo_settings
from services.domain.clock import system_clock
from services.domain.orders import OrderRecord
from services.store.continuity.uptime import RECEIVER
from services.store.rows import new_id, upsert
from services.store.tables.work import uptime

# Some scenarios have Waffo send notifications to these wrong URLs.
RETIRED_URL = "https://old-shop.example/waffo"
STAGING_URL = "https://staging.shop.example/waffo"

Deliver = Callable[[str, dict[str, str], bytes], httpx.Response]


class DemoClock:
    """A clock that is stepped through the history, then runs in real time and can skip ahead."""

    def __init__(self, start: datetime) -> None:
        self._stopped_at: datetime | None = start
        self._ahead = timedelta(0)

    def __call__(self) -> datetime:
        return self._stopped_at or system_clock() + self._ahead

    def move_to(self, time: datetime) -> None:
        """Moves the clock forward. An earlier time changes nothing."""
        if self._stopped_at:
            self._stopped_at = max(self._stopped_at, time)
        else:
            self._ahead += max(timedelta(0), time - self())

    def run(self) -> None:
        self._stopped_at = None


class Stage:
    desk: Desk

    def __init__(self, folder: Path, start: datetime) -> None:
        self.folder = folder
        self.start = start
        self.clock = DemoClock(start)
        self.market = Market(self.clock, self._send)
        # This posts a notification to the named account. It is None while the receiver is down.
        self.deliver: Deliver | None = None
        # Payments whose notifications a faulty proxy answers with the home page.
        self.misrouted: list[str] = []
        self._handed_over: list[OrderRecord] = []
        self._up_since: tuple[str, datetime] | None = None
        (folder / "merchant.key").write_text(self.market.waffo.merchant_private_key)
        self._save_waffos_key()

    def open(self, urls: Mapping[str, str], rate: int, transport: httpx.BaseTransport) -> Desk:
        settings = demo_settings(self.folder, self.market, urls, self.start, rate)
        create_store(settings)
        self.desk = open_desk(settings, self.clock, transport)
        return self.desk

    def move_to(self, time: datetime) -> None:
        """Moves the clock forward, and lets the providers make each retry that falls due."""
        courier, began = self.market.courier, self.clock()
        while (due := courier.next_due()) and due <= time:
            self.clock.move_to(due)
            courier.deliver_due()
        self.clock.move_to(time)
        self._count_as_up_since(began)

    def _count_as_up_since(self, began: datetime) -> None:
        """Records the skipped time as uptime. Without heartbeats it would look like an outage."""
        if self.deliver is None:
            self._up_since = None
            return
        id_, started_at = self._up_since = self._up_since or (new_id(), began)
        stretch = {"id": id_, "part": RECEIVER, "started_at": started_at, "seen_at": self.clock()}
        with self.desk.db.write() as connection:
            upsert(connection, uptime, [stretch])

    def receiver_stopped(self) -> None:
        self.deliver = self._up_since = None

    def install_waffos_key(self) -> None:
        """Has the effect of adding Waffo's key to `provider_key_files` and restarting."""
        self._save_waffos_key()
        provider = self.desk.account("shop")
        files = sorted(self.folder.glob("waffo-*.pub"))
        settings = provider.settings.model_copy(update={"provider_key_files": files})
        # The running receiver holds this very object, so it is renewed in place.
        vars(provider).update(vars(type(provider)(provider.name, settings)))

    @property
    def knows_waffos_key(self) -> bool:
        keys = (path.read_text() for path in self.folder.glob("waffo-*.pub"))
        return self.market.waffo.public_key in keys

    def _save_waffos_key(self) -> None:
        if not self.knows_waffos_key:
            (self.folder / f"waffo-{new_id()}.pub").write_text(self.market.waffo.public_key)

    def hand_over_transfer_orders(self) -> None:
        records = list(self.market.transfer_orders.values())
        if records != self._handed_over:
            store_orders(self.desk, "funds", records, complete=(self.start, self.clock()))
            self._handed_over = records

    def _send(self, url: str, headers: dict[str, str], body: bytes) -> httpx.Response:
        if url == STAGING_URL:
            return self.market.waffo.acknowledgement()
        if any(payment_id.encode() in body for payment_id in self.misrouted):
            return httpx.Response(200, html="<h1>Welcome to the fictional shop</h1>")
        deliver = self.deliver
        if deliver is None or not url.startswith(WEBHOOKS):
            raise httpx.ConnectError("Nothing listens there")
        return deliver(url.rpartition("/")[2], headers, body)
