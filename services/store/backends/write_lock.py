"""Taking SQLite's one write lock, with the receiver first.

SQLite keeps no queue of writers. So a receiver that has to wait touches a flag file, and other
writers stand back while that file is fresh.
"""

import sqlite3
from contextlib import suppress
from pathlib import Path
from threading import Lock
from time import monotonic, sleep, time

POLL_SECONDS = 0.001
# A flag file older than this was left by a receiver that died.
FLAG_LASTS_SECONDS = 2


class WriteLock:
    def __init__(self, store: str) -> None:
        self._flag = Path(f"{store}-waiting")
        # Dozens of polling threads would take the processor from the one that is writing.
        self._polling = Lock()

    def take(self, driver: sqlite3.Connection, wait: float, *, urgent: bool) -> None:
        """Polls at a fixed rate, as SQLite's own backoff starves behind a busy writer."""
        driver.execute("PRAGMA busy_timeout=0")
        try:
            (self._take_first if urgent else self._take_in_turn)(driver, monotonic() + wait)
        finally:
            driver.execute("PRAGMA busy_timeout=5000")

    def _take_first(self, driver: sqlite3.Connection, deadline: float) -> None:
        if _begin(driver, deadline):
            return
        try:
            while not _begin(driver, deadline):
                with suppress(OSError):
                    self._flag.touch()
                sleep(POLL_SECONDS)
        finally:
            with suppress(OSError):
                self._flag.unlink()

    def _take_in_turn(self, driver: sqlite3.Connection, deadline: float) -> None:
        if not self._polling.acquire(timeout=max(0, deadline - monotonic())):
            raise sqlite3.OperationalError("database is locked")
        try:
            while self._must_stand_back(deadline) or not _begin(driver, deadline):
                sleep(POLL_SECONDS)
        finally:
            self._polling.release()

    def _must_stand_back(self, deadline: float) -> bool:
        try:
            age = abs(time() - self._flag.stat().st_mtime)
        except OSError:
            return False
        return age < FLAG_LASTS_SECONDS and monotonic() < deadline


def _begin(driver: sqlite3.Connection, deadline: float) -> bool:
    try:
        driver.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or monotonic() > deadline:
            raise
        return False
    return True
