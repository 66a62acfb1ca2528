"""Connections and transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from time import sleep
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, exc, make_url

from services.domain.errors import StoreUnavailable
from services.store.write_lock import POLL_SECONDS, WriteLock

LOCK_WAIT_SECONDS = 30
# A process that freezes in a write loses its locks on PostgreSQL after this long.
FROZEN_AFTER_SECONDS = 60
# SQLite's log grows while a long read lasts. Afterwards it is cut back to this.
MAX_IDLE_LOG_BYTES = 64 * 2**20
# Room for the pages that one round changes, so that none is written twice.
CACHE_KILOBYTES = 16_000
# Busy pages change many times between two checkpoints, and are copied from the log only once.
CHECKPOINT_PAGES = 8000
# A server that vanishes without a word is noticed in about 10 s, whether we send or wait.
_POSTGRESQL_TIMEOUTS = {
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}
_UNAVAILABLE = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.TimeoutError,
    sqlite3.OperationalError,
)


class Database:
    def __init__(self, url: str) -> None:
        self.url = make_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = self._sqlite_engine() if self.is_sqlite else self._postgresql_engine()
        self._write_lock = WriteLock(self.url.database or "")

    def _sqlite_engine(self) -> Engine:
        engine = create_engine(
            self.url,
            hide_parameters=True,
            max_overflow=-1,
            # The connection that wrote last is the only one whose cache is still good.
            pool_use_lifo=True,
            connect_args={"isolation_level": None, "cached_statements": 256},
        )
        event.listen(engine, "connect", _prepare_sqlite)
        return engine

    def _postgresql_engine(self) -> Engine:
        return create_engine(
            self.url,
            hide_parameters=True,
            max_overflow=20,
            pool_pre_ping=True,
            connect_args=_POSTGRESQL_TIMEOUTS,
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view of the store."""
        with self._connection() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(
        self, lock_wait: float = LOCK_WAIT_SECONDS, *, urgent: bool = False
    ) -> Iterator[Connection]:
        """Commits, durably, when the block ends without an error. An urgent write goes first."""
        with self._connection() as connection, connection.begin():
            if self.is_sqlite:
                driver: Any = connection.connection.driver_connection
                self._write_lock.take(driver, lock_wait, urgent=urgent)
            else:
                connection.exec_driver_sql(
                    f"SET LOCAL lock_timeout = {lock_wait * 1000:.0f}; SET LOCAL "
                    f"idle_in_transaction_session_timeout = {FROZEN_AFTER_SECONDS * 1000:.0f}"
                )
            yield connection

    def give_way(self) -> None:
        """Between the chunks of a long job: lets other writers at SQLite's one lock."""
        if self.is_sqlite:
            sleep(5 * POLL_SECONDS)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (*_UNAVAILABLE, exc.InternalError) as error:
            if not is_unavailable(error):
                raise
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreUnavailable("The store is unavailable: {why}", why=cause) from error


def is_unavailable(error: Exception) -> bool:
    """The store failed, and not what was asked of it."""
    return isinstance(error, _UNAVAILABLE) or getattr(error, "connection_invalidated", False)


def _prepare_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    # Without recursive triggers, INSERT OR REPLACE would pass the append-only triggers.
    connection.executescript(
        "PRAGMA synchronous=FULL; PRAGMA recursive_triggers=ON; PRAGMA secure_delete=ON;"
        f"PRAGMA journal_size_limit={MAX_IDLE_LOG_BYTES};"
        f"PRAGMA cache_size=-{CACHE_KILOBYTES}; PRAGMA wal_autocheckpoint={CHECKPOINT_PAGES};"
    )
