"""Reconciling payments, at 100 ms an inquiry and a limit of 100 a second."""

import gc
from argparse import Namespace
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from time import monotonic

import httpx

from benchmarks.figures import busiest_second, expect, judge, show, spread
from benchmarks.merchant import ACCOUNT, MERCHANT_ID, key_pair, new_merchant
from benchmarks.processes import free_port, run
from benchmarks.traffic import order_of, record
from services.demo.imports import store_orders
from services.demo.sandbox import WaffoSandbox
from services.demo.sandbox.waffo import documents
from services.demo.sandbox.wire import encode
from services.domain.clock import system_clock
from services.state.projection import catch_up
from services.workflows.checks.runs import load_check, results_of

LIMIT = 100
ANSWER_SECONDS = 0.1


class TimedWaffo(WaffoSandbox):
    def __init__(self, work: Path) -> None:
        keys = [key_pair(work, "waffo")]
        super().__init__(
            system_clock, MERCHANT_ID, keys=keys, merchant_key=key_pair(work, "merchant")
        )
        self.faults.add("delay", seconds=ANSWER_SECONDS)
        self.arrivals: list[float] = []

    def handle(self, request: httpx.Request) -> httpx.Response:
        self.arrivals.append(monotonic())
        return super().handle(request)


def measure(options: Namespace) -> None:
    turns = [_turn(options.work, options.payments) for _ in range(options.rounds)]
    check_seconds, command_seconds, busiest = zip(*turns, strict=True)
    shares = [100 * options.payments / seconds / LIMIT for seconds in check_seconds]
    show("From request to result, s", spread(check_seconds, 1))
    show("The whole command, s", spread(command_seconds, 1))
    judge("Share of the limit", f"{spread(shares, 1)}%", "85%", median(shares) >= 85)
    judge("Most requests in any second", str(max(busiest)), f"{LIMIT}", max(busiest) <= LIMIT)


def _turn(work: Path, number: int) -> tuple[float, float, int]:
    waffo = TimedWaffo(work)
    payments = [waffo.create_payment() for _ in range(number)]
    results = (documents.payment(payment, MERCHANT_ID) for payment in payments)
    bodies = [encode({"eventType": "PAYMENT_NOTIFICATION", "result": each}) for each in results]
    with new_merchant(work) as merchant, merchant.desk() as desk, waffo.serve() as url:
        record(desk, [(datetime.now(UTC), body) for body in bodies])
        store_orders(desk, ACCOUNT, map(order_of, payments))
        catch_up(desk)
        merchant.configure(free_port(), api_url=url, requests_per_second=LIMIT)
        # A pause in this process would bunch the arrival times that it notes.
        gc.disable()
        command_seconds, _ = run(merchant.folder, "reconcile")
        gc.enable()
        check = load_check(desk)
        assert check and check.finished_at
        expect("Matched orders", results_of(desk, check)["matched"], number)
        answered = "SELECT count(*) FROM objects WHERE provider_status = 'PAY_SUCCESS'"
        expect("Payments that the provider confirmed", merchant.scalar(answered), number)
    took = check.finished_at - check.runs[0].requested_at
    return took.total_seconds(), command_seconds, busiest_second(waffo.arrivals)
