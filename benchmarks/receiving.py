"""Acknowledged 1 KB Waffo notifications a second, over 64 connections."""

import pickle
from argparse import Namespace
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.figures import expect, judge_ratio, show, spread
from benchmarks.load import LoadResult, post_all
from benchmarks.merchant import ACCOUNT, MERCHANT_ID, key_pair, new_merchant
from benchmarks.processes import free_port, started, wait_for_port
from benchmarks.traffic import DESCRIPTION
from services.demo.sandbox import WaffoSandbox
from services.demo.sandbox.waffo import documents
from services.domain.clock import ManualClock

# Each peer's title, and how many times its rate paydesk must reach.
PEERS = {
    "sdk": ("SDK + FastAPI + a commit each", 200),
    "cached": ("the same, keys and answer cached", 2.5),
    "ceiling": ("Starlette, verify only", 0.5),
}
WARM_UP = 20
SECONDS = 5


def measure(options: Namespace) -> None:
    requests = signed_requests(options.work, options.notifications)
    outcomes = defaultdict(list)
    for _ in range(options.rounds):
        for name in ("paydesk", *PEERS):
            outcomes[name].append(_turn(options.work, name, requests))
    rates = {name: [o.acknowledged / o.seconds for o in turns] for name, turns in outcomes.items()}
    show("paydesk", spread(rates["paydesk"]))
    show("  its slowest answer, ms", spread([o.slowest * 1000 for o in outcomes["paydesk"]]))
    for name, (title, least) in PEERS.items():
        show(title, spread(rates[name], 1))
        judge_ratio("  paydesk against it", rates["paydesk"], rates[name], least)


def _turn(work: Path, name: str, requests: list[bytes]) -> LoadResult:
    with new_merchant(work) as merchant:
        merchant.configure(port := free_port())
        peer = ("benchmarks.peer_receivers", name, str(port), merchant.store_url)
        with started(merchant.folder, *(peer if name in PEERS else ("services.cli", "receive"))):
            wait_for_port(port)
            post_all(port, requests[:WARM_UP], 60)
            outcome = post_all(port, requests[WARM_UP:], SECONDS)
        expect(f"{name}: acknowledged", outcome.acknowledged, outcome.sent)
        tables = {"paydesk": ["events", "receipts", "bodies"], "ceiling": []}
        for table in tables.get(name, ["peer_notifications"]):
            stored = merchant.scalar(f"SELECT count(*) FROM {table}")
            expect(f"{name}: rows in {table}", stored, WARM_UP + outcome.sent)
    return outcome


def signed_requests(work: Path, number: int) -> list[bytes]:
    """Distinct payments, as bytes on the wire. Signing is slow, so they are kept."""
    path = work / f"requests-{number}.pickle"
    if not path.exists():
        clock = ManualClock(datetime.now(UTC))
        waffo = WaffoSandbox(clock, MERCHANT_ID, seed=1, keys=[key_pair(work, "waffo")])
        path.write_bytes(pickle.dumps([_request(waffo) for _ in range(number)]))
    requests: list[bytes] = pickle.loads(path.read_bytes())
    return requests


def _request(waffo: WaffoSandbox) -> bytes:
    result = documents.payment(waffo.create_payment(description=DESCRIPTION), MERCHANT_ID)
    headers, body = waffo.signed({"eventType": "PAYMENT_NOTIFICATION", "result": result})
    headers |= {"Host": "127.0.0.1", "Content-Length": str(len(body))}
    lines = [f"POST /webhooks/{ACCOUNT} HTTP/1.1", *(f"{n}: {v}" for n, v in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body
