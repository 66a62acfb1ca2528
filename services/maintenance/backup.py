"""A consistent copy of a running SQLite store."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from services.desk import Desk
from services.domain.errors import InputError
from services.store.keyring import write_secret_file


def back_up(desk: Desk, target: Path) -> None:
    """`target` appears only once it is whole."""
    if not desk.db.is_sqlite:
        raise InputError("This store is on PostgreSQL: back it up with pg_dump.")
    if target.exists():
        raise InputError("{path} exists already. A backup never replaces a file.", path=target)
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".paydesk-backup-") as folder:
            partial = Path(folder) / target.name
            write_secret_file(partial, b"")
            with desk.db.read() as connection, closing(sqlite3.connect(partial)) as copy:
                driver: Any = connection.connection.driver_connection
                driver.backup(copy)
            partial.rename(target)
    except OSError as error:
        raise InputError("Cannot write {path}: {why}", path=target, why=error.strerror) from None
