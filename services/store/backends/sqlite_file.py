"""Whether a SQLite store's file is still the one that was opened.

SQLite itself goes on writing to a file that was deleted, and mixes its log into any file that
takes the name. Each store therefore has a random stamp in its header, as `user_version`.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from secrets import randbelow

from sqlalchemy import Connection

from services.domain.errors import InputError, StoreUnfit
from services.store.backends.failures import replaced

BACKUP_STAMP = -1
_MAX_STAMP = 2**31 - 1


class SqliteFile:
    def __init__(self, path: Path, connection: Connection) -> None:
        self._path = path
        self._seen = path.stat()
        self._stamp = stamp_of(connection)
        # A new stamp stays in the log until the next checkpoint.
        self._stamp_on_disk = _stamp_on_disk(path)

    def require_same(self) -> None:
        """Raises if the file is gone or replaced. An unchanged file costs one `stat`."""
        try:
            found = self._path.stat()
        except OSError as error:
            raise StoreUnfit(
                "The store {path} is gone ({why}). Put it back, or stop paydesk and restore it.",
                path=self._path,
                why=error.strerror,
            ) from None
        if (found.st_dev, found.st_ino) != (self._seen.st_dev, self._seen.st_ino):
            raise replaced()
        if (found.st_mtime_ns, found.st_size) != (self._seen.st_mtime_ns, self._seen.st_size):
            on_disk = _stamp_on_disk(self._path)
            if on_disk not in {self._stamp, self._stamp_on_disk}:
                raise replaced()
            self._seen, self._stamp_on_disk = found, on_disk


def stamp_of(connection: Connection) -> int:
    return int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())


def stamp_if_new(connection: Connection) -> None:
    if stamp_of(connection) <= 0:
        connection.exec_driver_sql(f"PRAGMA user_version = {1 + randbelow(_MAX_STAMP)}")


def refuse_foreign_log(path: Path) -> None:
    """Refuses a restored backup that lies beside the log of the store that it replaced.

    A backup gets a new stamp before it first gets a log, so a log beside a file that still has the
    backup's stamp belongs to another file.
    """
    log = Path(f"{path}-wal")
    if log.exists() and _stamp_on_disk(path) == BACKUP_STAMP:
        raise InputError(
            "{path} is a backup, but {log} belongs to the store that it replaced, and would "
            "damage it. Stop every paydesk process, and move that file and the -shm file away.",
            path=path,
            log=log.name,
        )


def _stamp_on_disk(path: Path) -> int | None:
    """The stamp in the main file, ignoring the log. None if the file is not a database."""
    # SQLite must do the reading: closing the file from Python would release all of this process's
    # POSIX locks on the store.
    uri = f"{path.absolute().as_uri()}?immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as file:
            # During a checkpoint the header may count pages that the file does not have yet.
            file.execute("PRAGMA writable_schema=ON")
            return int(file.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.DatabaseError:
        return None
