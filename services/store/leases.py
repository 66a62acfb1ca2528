"""Short leases, renewed through long work, so that a dead worker's work is soon taken over."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from threading import Event, Thread

from sqlalchemy import ColumnElement, Table, Update, or_

from services.domain.clock import Clock
from services.domain.errors import StoreUnavailable
from services.store.database import Database

LEASE = timedelta(minutes=1)
# A lease that ends later than this was taken under a clock that was ahead.
LONGEST_LEASE = timedelta(minutes=15)
RENEW_EVERY_SECONDS = 15.0


def unleased(table: Table, now: datetime) -> ColumnElement[bool]:
    until = table.c.leased_until
    return or_(until.is_(None), until <= now, until > now + LONGEST_LEASE)


def due_and_unleased(table: Table, now: datetime) -> ColumnElement[bool]:
    return (table.c.due_at <= now) & unleased(table, now)


@contextmanager
def renewing(database: Database, clock: Clock, row: Update) -> Iterator[None]:
    """`row` selects what is leased, in a table with `leased_until`."""
    done = Event()

    def renew() -> None:
        while not done.wait(RENEW_EVERY_SECONDS):
            with suppress(StoreUnavailable), database.write() as connection:
                held = row.where(row.table.c.leased_until.is_not(None))
                connection.execute(held.values(leased_until=clock() + LEASE))

    renewer = Thread(target=renew, name="lease", daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
