"""Recurring work. One worker at a time holds a job, and its last outcome is kept."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, Update, select

from services.domain.clock import Clock
from services.domain.errors import CouldNotCheck
from services.domain.text import Message
from services.store.database import Database
from services.store.leases import LEASE, due_and_unleased, renewing
from services.store.rows import columns_for, insert_new
from services.store.tables.work import duties

RETRY_WITHIN = timedelta(minutes=5)


@dataclass(frozen=True)
class PeriodicStatus:
    account: str
    name: str
    due_at: datetime
    tried_at: datetime | None
    # When the last successful turn began.
    succeeded_at: datetime | None
    failure: Message | None
    failing_since: datetime | None


@dataclass(frozen=True)
class PeriodicJob:
    account: str
    name: str
    every: timedelta
    # Takes the start of the last successful turn. Raises CouldNotCheck to fail.
    work: Callable[[datetime | None], object]

    def run_if_due(self, database: Database, clock: Clock) -> bool:
        query = select(due_and_unleased(duties, clock())).where(
            duties.c.account == self.account, duties.c.name == self.name
        )
        with database.read() as connection:
            free = connection.scalar(query)
        if free is False or not self._take(database, clock()):
            return False
        with renewing(database, clock, self._update()):
            self.run(database, clock)
        return True

    def run(self, database: Database, clock: Clock) -> Message | None:
        """Now, whether due or not. Returns why it failed, if it did."""
        began = clock()
        with database.write() as connection:
            self._ensure_row(connection, began)
            status = periodic_status(connection, self.account, self.name)
        failure = None
        try:
            self.work(status.succeeded_at if status else None)
        except CouldNotCheck as error:
            failure = error.message
        wait = min(self.every, RETRY_WITHIN) if failure else self.every
        outcome = {"tried_at": began, "failure": failure, "due_at": clock() + wait}
        if failure is None:
            outcome |= {"succeeded_at": began, "failing_since": None}
        else:
            outcome["failing_since"] = (status and status.failing_since) or began
        with database.write() as connection:
            connection.execute(self._update().values(leased_until=None, **outcome))
        return failure

    def _take(self, database: Database, now: datetime) -> bool:
        taking = (
            self._update().where(due_and_unleased(duties, now)).values(leased_until=now + LEASE)
        )
        with database.write() as connection:
            self._ensure_row(connection, now)
            return connection.execute(taking).rowcount == 1

    def _update(self) -> Update:
        return duties.update().filter_by(account=self.account, name=self.name)

    def _ensure_row(self, connection: Connection, now: datetime) -> None:
        insert_new(
            connection, duties, [{"account": self.account, "name": self.name, "due_at": now}]
        )


def periodic_status(connection: Connection, account: str, name: str) -> PeriodicStatus | None:
    query = select(*columns_for(duties, PeriodicStatus)).filter_by(account=account, name=name)
    row = connection.execute(query).first()
    return PeriodicStatus(*row) if row else None
