"""The receiver's slowest answer, in milliseconds, while long jobs use its store."""

import socket
import time
from argparse import Namespace
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from benchmarks.figures import expect, judge
from benchmarks.importing import write_orders
from benchmarks.load import post_all
from benchmarks.merchant import ACCOUNT, new_merchant
from benchmarks.processes import free_port, started, wait_for_port
from benchmarks.receiving import signed_requests

SIXMM_WAITS_MILLISECONDS = 5000
PAUSE_SECONDS = 0.05


def measure(options: Namespace) -> None:
    requests = cycle(signed_requests(options.work, options.notifications))
    orders = options.orders // 10
    # The API's socket is bound but does not listen. Every inquiry thus fails at once, and its rows
    # are written at full speed.
    with new_merchant(options.work) as merchant, socket.socket() as api:
        api.bind(("127.0.0.1", 0))
        merchant.configure(port := free_port(), api_url=f"http://127.0.0.1:{api.getsockname()[1]}")
        write_orders(merchant.folder / "orders.csv", orders)
        importing = ("import", "orders", "orders.csv", "--account", ACCOUNT)
        with started(merchant.folder, "services.cli", "receive"):
            wait_for_port(port)
            _beside(merchant.folder, importing, 0, port, requests)
            _beside(merchant.folder, ("reconcile", "--from", "2000-01-01"), 1, port, requests)
            _beside(merchant.folder, ("rebuild",), 0, port, requests)
        asked = merchant.scalar("SELECT count(*) FROM observations")
        expect("Whether every order was asked about", asked >= orders, True)


def _beside(
    folder: Path, command: tuple[str, ...], status: int, port: int, requests: Iterator[bytes]
) -> None:
    answers, began = [], time.perf_counter()
    with started(folder, "services.cli", *command) as job:
        while job.poll() is None:
            outcome = post_all(port, [next(requests)], 60, connections=1)
            expect(f"Acknowledged beside {command[0]}", outcome.acknowledged, 1)
            answers.append(outcome.seconds * 1000)
            time.sleep(PAUSE_SECONDS)
    expect(f"The status of {command[0]}", job.returncode, status)
    label = f"{command[0]}: {len(answers):,} answers in {time.perf_counter() - began:.0f} s"
    limit = SIXMM_WAITS_MILLISECONDS
    judge(label, f"{max(answers):,.0f}", f"{limit:,}", max(answers) < limit)
