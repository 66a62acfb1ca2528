"""A merchant's paydesk with stand-ins for everyone it talks to, on a clock that tests move.

Requests pass through the real intake and the real clients, without sockets. Tests of HTTP
itself serve the same parts on loopback.
"""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import httpx

from services.cli.output import to_json
from services.core.config import Settings
from services.core.desk import create_store, open_desk
from services.demo.direct_inbox import DirectInbox
from services.demo.imports import store_orders
from services.demo.sandbox import (
    Courier,
    ShopEndpoint,
    SixmmSandbox,
    StripeSandbox,
    WaffoSandbox,
    WooSandbox,
)
from services.domain.actors import Actor, Proof, Role
from services.domain.clock import ManualClock
from services.domain.orders import OrderRecord
from services.state.projection import catch_up
from services.worker import Worker
from services.workflows.checks.runs import load_check, request_check, results_of
from services.workflows.listings import list_rows

ROOT = Path(__file__).parent.parent
START = datetime(2026, 6, 1, tzinfo=UTC)
FINANCE = Actor("finance@example.com", Role.FINANCE, Proof.SIGNED_IN)


class World:
    """Accounts `shop` (Waffo) and `funds` (6MM). Keyword arguments add to the configuration.

    `with_shop` connects the WooCommerce stand-in, and `with_stripe` adds the account `cards`.
    URLs on `handler.test` reach `self.handler`.
    """

    def __init__(
        self, folder, store_url, *, now=START, with_shop=False, with_stripe=False, **overrides
    ):
        self.folder = folder
        self.clock = ManualClock(now)
        self.receiver_is_up = True
        self.courier = Courier(self.clock, self._deliver)
        hooks = "https://paydesk.test/webhooks"
        self.waffo = WaffoSandbox(self.clock, courier=self.courier, notify_url=f"{hooks}/shop")
        self.sixmm = SixmmSandbox(self.clock, courier=self.courier, notify_url=f"{hooks}/funds")
        self.stripe = StripeSandbox(self.clock, courier=self.courier, notify_url=f"{hooks}/cards")
        self.woo = WooSandbox(self.clock)
        self.handler = ShopEndpoint()
        (folder / "merchant.key").write_text(self.waffo.merchant_private_key)
        (folder / "waffo.pub").write_text(self.waffo.public_key)
        self.config = self._config(store_url, with_shop, with_stripe)
        self.desk = None
        self.reconfigure(**overrides)

    def _config(self, store_url, with_shop, with_stripe):
        shop = {
            "provider": "waffo",
            "environment": "production",
            "merchant_id": self.waffo.merchant_id,
            "api_key": self.waffo.api_key,
            "private_key_file": "merchant.key",
            "provider_key_files": ["waffo.pub"],
            "api_url": "https://waffo.test/api/v1",
            "requests_per_second": 1000,
        }
        funds = {
            "provider": "6mm",
            "environment": "production",
            "agent_code": self.sixmm.agent_code,
            "secrets": [self.sixmm.secret],
            "api_url": "https://sixmm.test",
            "requests_per_second": 1000,
        }
        cards = {
            "provider": "stripe",
            "environment": "production",
            "merchant_id": self.stripe.merchant_id,
            "api_key": self.stripe.api_key,
            "secrets": [self.stripe.secret],
            "api_url": "https://stripe.test",
            "requests_per_second": 1000,
        }
        woo = {
            "platform": "woocommerce",
            "account": "shop",
            "url": "https://woo.test",
            "consumer_key": self.woo.consumer_key,
            "consumer_secret": self.woo.consumer_secret,
        }
        return {
            "store": {"url": store_url},
            "accounts": {"shop": shop, "funds": funds} | ({"cards": cards} if with_stripe else {}),
            "shops": {"store": woo} if with_shop else {},
        }

    def reconfigure(self, **overrides):
        """Restart with these keys merged in, such as `accounts={"shop": {"mode": "beside"}}`."""
        self.config = merged(self.config, overrides)
        settings = Settings.model_validate(self.config)
        settings.start_paths_at(self.folder)
        if self.desk:
            self.desk.close()
        else:
            create_store(settings)
        self.desk = open_desk(settings, self.clock, httpx.MockTransport(self._route))
        self.inbox = DirectInbox(self.desk)
        self.worker = Worker(self.desk)
        self.inbox.beat()

    def _route(self, request):
        peers = {"waffo": self.waffo, "sixmm": self.sixmm, "woo": self.woo, "handler": self.handler}
        peers["stripe"] = self.stripe
        return peers[request.url.host.removesuffix(".test")].handle(request)

    def _deliver(self, url, headers, body):
        if not self.receiver_is_up:
            raise httpx.ConnectError("The receiver is down")
        reply = self.inbox.receive(url.rpartition("/")[2], headers, body)
        headers = {"Content-Type": "application/json", **reply.headers}
        return httpx.Response(reply.status, headers=headers, content=reply.body)

    def post(self, body, account="shop", *, signer=None):
        """A genuine notification with any body."""
        signer = signer or {"shop": self.waffo, "cards": self.stripe}.get(account, self.sixmm)
        return self.inbox.receive(account, *signer.signed(body))

    def derive(self):
        """Deliver what is due and bring the state up to date, without any inquiry."""
        self.courier.deliver_due()
        catch_up(self.desk)

    def work(self):
        """Deliver what is due, and let the worker do all that is due."""
        self.courier.deliver_due()
        self.worker.run_once()

    def later(self, **duration):
        """Move the clock, with the providers retrying meanwhile. The worker does not run."""
        self.courier.run_until(self.clock, self.clock() + timedelta(**duration))

    def reconcile(self, **scope):
        check_id = request_check(self.desk, FINANCE, **scope)
        self.work()
        return results_of(self.desk, load_check(self.desk, check_id))

    def order(self, order_id, status="paid", amount="100.00", currency="USD", **more):
        more.setdefault("created_at", self.clock())
        if more.get("refunded") is not None:
            more["refunded"] = Decimal(more["refunded"])
        return OrderRecord(order_id, status, Decimal(amount), currency, **more)

    def import_orders(self, *records, account="shop", **options):
        store_orders(self.desk, account, records, **options)
        catch_up(self.desk)

    def rows(self, what, at=None, **wanted):
        """As `paydesk list WHAT --json` gives them, where the keys have the wanted values."""
        rows = json.loads(to_json(list(list_rows(self.desk, what, at))))
        return [row for row in rows if all(row[key] == value for key, value in wanted.items())]

    def one(self, what, **wanted):
        (row,) = self.rows(what, **wanted)
        return row

    def open_cases(self):
        return sorted(row["kind"] for row in self.rows("exceptions") if row["state"] != "resolved")

    def write_config(self, **overrides):
        """For commands in a real process, which has the real clock and needs loopback URLs."""
        lines = [f"{key} = {toml(value)}" for key, value in merged(self.config, overrides).items()]
        (self.folder / "paydesk.toml").write_text("\n".join(lines))

    def close(self):
        self.desk.close()


def merged(base, changes):
    both = {k: merged(base[k], v) for k, v in changes.items() if isinstance(base.get(k), dict)}
    return base | changes | both


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, default=str)


def paydesk_command(*arguments):
    """Runs this checkout's code from any folder."""
    start = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from services.cli import main; main()"
    return [sys.executable, "-c", start, *map(str, arguments)]


def run_paydesk(folder, *arguments, **options):
    command = paydesk_command(*arguments)
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=120, **options
    )
