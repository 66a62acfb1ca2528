"""A store with ninety days of business, made by the real recording and deriving code."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.figures import expect
from benchmarks.merchant import ACCOUNT, POSTGRESQL_URL, Merchant, install, new_merchant, sqlite_url
from benchmarks.traffic import Traffic, record
from services.derivation import catch_up
from services.derivation.everything import follow_changed_rules
from services.domain.clock import ManualClock
from services.imports.storing import store_orders
from services.intake.inbox import Inbox
from services.store.tables import metadata
from services.store.tables.work import inquiries

SPAN = timedelta(days=90)
STRETCH = 2000


@contextmanager
def filled_store(work: Path, events: int) -> Iterator[Merchant]:
    """On SQLite it stays in the work folder, for the next row or run."""
    if POSTGRESQL_URL:
        with new_merchant(work) as merchant:
            _fill(merchant, events)
            yield merchant
        return
    folder = work / f"store-{events}"
    merchant, finished = Merchant(folder, sqlite_url(folder)), folder / "finished"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
        _fill(install(work, merchant), events)
        finished.touch()
    yield merchant


def _fill(merchant: Merchant, events: int) -> None:
    start = datetime.now(UTC) - SPAN
    clock = ManualClock(start)
    with merchant.desk(clock) as desk:
        follow_changed_rules(desk, desk.account(ACCOUNT))
        Inbox(desk).beat()
        for business in Traffic(clock, SPAN / events).stretches(events, STRETCH):
            store_orders(desk, ACCOUNT, business.orders, complete=(start, clock()))
            record(desk, business.notifications)
            catch_up(desk)
            # Nobody is there to answer them.
            with desk.db.write() as connection:
                connection.execute(inquiries.delete())
        if POSTGRESQL_URL:
            # Autovacuum would do it within a minute.
            with desk.db.write() as connection:
                connection.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")
    expect("Events stored", merchant.scalar("SELECT count(*) FROM events"), events)
