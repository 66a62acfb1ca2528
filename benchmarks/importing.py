"""Importing a CSV of orders with `paydesk import orders`, until every order is compared."""

import csv
import random
from argparse import Namespace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

from benchmarks.figures import expect, judge, show, spread
from benchmarks.merchant import ACCOUNT, new_merchant
from benchmarks.processes import free_port, run
from benchmarks.traffic import PRICES, order_id

HEADER = "order_id status amount currency created_at payment_request_id transaction_id user_id"


def measure(options: Namespace) -> None:
    tenth = options.orders // 10
    before, (large, peak), after = (_turn(options.work, n) for n in (tenth, options.orders, tenth))
    small = [before[0], after[0]]
    show(f"{tenth:,} orders, before and after, s", spread(small, 1))
    show(f"{options.orders:,} orders, s", f"{large:,.1f}")
    judge(
        "Time for ten times as many",
        f"{large / mean(small):.1f}×",
        "12×",
        large <= 12 * mean(small),
    )
    judge("Peak memory", f"{peak:.0f} MB", "1,000 MB", peak < 1000)


def _turn(work: Path, number: int) -> tuple[float, float]:
    with new_merchant(work) as merchant:
        write_orders(merchant.folder / "orders.csv", number)
        merchant.configure(free_port())
        measured = run(merchant.folder, "import", "orders", "orders.csv", "--account", ACCOUNT)
        for table in ("order_records", "comparisons"):
            expect(f"Rows in {table}", merchant.scalar(f"SELECT count(*) FROM {table}"), number)
    return measured


def write_orders(path: Path, number: int) -> None:
    """Writes a year of orders, with ids shaped like Waffo's."""
    choices, year = random.Random(0), timedelta(days=365)
    start = datetime.now(UTC) - year
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER.split())
        for index in range(number):
            at = start + year * (index / number)
            request_id = f"{choices.getrandbits(128):032x}"
            transaction_id = f"A{at:%Y%m%d}{choices.randrange(10**14):014}"
            ids = request_id, transaction_id, f"customer-{choices.randrange(10**5)}"
            price = choices.choice(PRICES)
            writer.writerow([order_id(index), "completed", *price, at.isoformat(), *ids])
