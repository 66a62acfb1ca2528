"""The first load of a Stripe account, at 100 ms a page and the default limit of 5 a second."""

import gc
import random
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from decimal import Decimal
from time import monotonic, sleep

import httpx

from benchmarks.figures import busiest_second, expect, judge, show
from benchmarks.merchant import new_merchant
from benchmarks.processes import Process, peak_megabytes, started
from services.demo.sandbox import StripeSandbox
from services.demo.sandbox.stripe.amounts import to_major
from services.demo.sandbox.stripe.documents import Documents
from services.demo.sandbox.stripe.keys import READ_ALL
from services.demo.sandbox.stripe.lists import MAX_LIMIT, OWNED
from services.demo.sandbox.wire import Json
from services.domain.clock import ManualClock, system_clock
from services.domain.objects import Kind
from services.state.coverage.lists import load_listed
from services.store.database import Database
from services.store.tables.state import objects

ACCOUNT = "cards"
LIMIT = 5
ANSWER_SECONDS = 0.1
HISTORY = timedelta(days=89)
LIMIT_MEGABYTES = 400
WITHIN_SECONDS = 3600


class TimedStripe(StripeSandbox):
    def __init__(self, payments: int) -> None:
        clock = ManualClock(system_clock() - HISTORY - timedelta(hours=6))
        super().__init__(clock)
        self._trade(clock, payments)
        self.clock = system_clock
        self.key.permissions = set(READ_ALL)
        self.faults.add("delay", seconds=ANSWER_SECONDS)
        self.arrivals: list[float] = []
        self.pages, self.items = Counter[str](), Counter[str]()

    def _trade(self, clock: ManualClock, payments: int) -> None:
        """Of the payments, 8% are declined at first, 3% are refunded and 0.1% are disputed."""
        chance, paid_out_on = random.Random(0), clock().date()
        for number in range(payments):
            clock.advance(HISTORY / payments)
            amount = Decimal(chance.randrange(500, 20_000)).scaleb(-2)
            decline = "insufficient_funds" if chance.random() < 0.08 else None
            payment = self.create_payment(amount, order_id=str(100_000 + number), decline=decline)
            if decline and chance.random() < 0.5:
                self.attempt_payment(payment)
            if payment.status == "succeeded" and (luck := chance.random()) < 0.031:
                (self.create_refund if luck < 0.03 else self.create_dispute)(payment)
            if clock().date() != paid_out_on:
                paid_out_on = clock().date()
                if sum(each.net for each in self.available()) > 0:
                    self.create_payout()

    def handle(self, request: httpx.Request) -> httpx.Response:
        self.arrivals.append(monotonic())
        return super().handle(request)

    def _list(self, name: str, params: Json, documents: Documents) -> Json:
        page = super()._list(name, params, documents)
        # An inquiry also lists one payment's charges, and that is no page of the load.
        if not params.keys() & OWNED.get(name, {}).keys():
            self.pages[name] += 1
            self.items[name] += len(page["data"])
        return page


def measure(options: Namespace) -> None:
    stripe = TimedStripe(options.listed)
    with (
        new_merchant(options.work) as merchant,
        closing(Database(merchant.store_url)) as database,
        stripe.serve() as url,
    ):
        account = {
            "provider": "stripe",
            "environment": "production",
            "merchant_id": stripe.merchant_id,
            "api_key": stripe.api_key,
            "api_url": url,
            "requests_per_second": LIMIT,
        }
        merchant.write_config(
            {"store": {"url": merchant.store_url}, "accounts": {ACCOUNT: account}}
        )
        # A pause in this process would bunch the arrival times that it notes.
        gc.disable()
        with started(merchant.folder, "services.cli", "work") as worker:
            listed_at = _wait(worker, lambda: _is_loaded(database))
            requests, pages, items = len(stripe.arrivals), +stripe.pages, +stripe.items
            derived_at = _wait(worker, lambda: not merchant.scalar("SELECT count(*) FROM stale"))
            peak = peak_megabytes(worker.pid)
        gc.enable()
        _check_stored(database, stripe)

    began = stripe.arrivals[0]
    share = 100 * requests / (listed_at - began) / LIMIT
    fullness = 100 * items.total() / pages.total() / MAX_LIMIT
    busiest = busiest_second(stripe.arrivals)
    show("Until every list is stored, s", f"{listed_at - began:,.1f}")
    show("Until all of it is state, s", f"{derived_at - began:,.1f}")
    show("Requests", f"{requests:,}, of which {pages['charges']:,} list the payments")
    judge("Share of the limit", f"{share:.1f}%", "85%", share >= 85)
    judge("Most requests in any second", str(busiest), f"{LIMIT}", busiest <= LIMIT)
    judge("Fullness of the pages", f"{fullness:.1f}%", "95%", fullness >= 95)
    judge("Worker's peak memory", f"{peak:.0f} MB", f"{LIMIT_MEGABYTES} MB", peak < LIMIT_MEGABYTES)


def _wait(worker: Process, is_done: Callable[[], bool]) -> float:
    """Returns the time at which the work was found done."""
    began = monotonic()
    while not is_done():
        expect("The worker's exit status", worker.poll(), None)
        expect("The load ended in time", monotonic() - began < WITHIN_SECONDS, True)
        sleep(0.2)
    return monotonic()


def _is_loaded(database: Database) -> bool:
    with database.read() as connection:
        positions = load_listed(connection, ACCOUNT).positions.values()
    expect("Lists that failed", [str(each.failure) for each in positions if each.failure], [])
    return bool(positions) and not any(each.unloaded for each in positions)


def _check_stored(database: Database, stripe: StripeSandbox) -> None:
    wanted = {
        (
            payment.id,
            "succeeded" if payment.status == "succeeded" else "payment_failed",
            to_major(payment.purchase.amount, "usd"),
            payment.purchase.metadata["order_id"],
        )
        for payment in stripe.books.payment_intents
    }
    query = objects.select().filter_by(kind=Kind.PAYMENT)
    with database.read() as connection:
        rows = connection.execute(query)
        found = {(row.object_id, row.status, row.amount, row.order_id) for row in rows}
    expect("Payments that are missing, extra or different", len(found ^ wanted), 0)
