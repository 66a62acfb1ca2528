"""Connections and transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, sleep
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, exc, make_url

from services.domain.errors import StoreUnavailable

LOCK_WAIT_SECONDS = 30
_LOCK_POLL_SECONDS = 0.001
_UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)


class Database:
    def __init__(self, url: str) -> None:
        self.url = make_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = self._sqlite_engine() if self.is_sqlite else self._postgresql_engine()

    def _sqlite_engine(self) -> Engine:
        engine = create_engine(
            self.url, hide_parameters=True, max_overflow=-1, connect_args={"isolation_level": None}
        )
        event.listen(engine, "connect", _prepare_sqlite)
        return engine

    def _postgresql_engine(self) -> Engine:
        return create_engine(
            self.url,
            hide_parameters=True,
            max_overflow=20,
            pool_pre_ping=True,
            connect_args={"connect_timeout": 3, "tcp_user_timeout": 10_000},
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
    def write(self, lock_wait: float = LOCK_WAIT_SECONDS) -> Iterator[Connection]:
        """Commits, durably, when the block ends without an error."""
        with self._connection() as connection, connection.begin():
            if self.is_sqlite:
                _take_write_lock(connection, lock_wait)
            yield connection

    def give_way(self) -> None:
        """Between the chunks of a long job: lets other writers at SQLite's one lock."""
        if self.is_sqlite:
            sleep(5 * _LOCK_POLL_SECONDS)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (*_UNAVAILABLE, sqlite3.OperationalError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreUnavailable("The store is unavailable: {why}", why=cause) from error


def _prepare_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    # Without recursive triggers, INSERT OR REPLACE would pass the append-only triggers.
    connection.executescript(
        "PRAGMA synchronous=FULL; PRAGMA recursive_triggers=ON; PRAGMA secure_delete=ON;"
    )


def _take_write_lock(connection: Connection, wait: float) -> None:
    """Polls evenly: SQLite's own wait backs off, and starves behind a busy writer."""
    driver: Any = connection.connection.driver_connection
    deadline = monotonic() + wait
    driver.execute("PRAGMA busy_timeout=0")
    try:
        while True:
            try:
                driver.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or monotonic() > deadline:
                    raise
            sleep(_LOCK_POLL_SECONDS)
    finally:
        driver.execute("PRAGMA busy_timeout=5000")
