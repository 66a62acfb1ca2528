"""The erasures of a SQLite store, in a file beside it, which a restore leaves in place."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from services.domain.errors import InputError
from services.store.database import Database
from services.store.keyring import Keyring


class ErasedOrder(NamedTuple):
    account: str
    order_id: str


# An order, or the time before which everything was erased.
Erasure = ErasedOrder | datetime


def journal_path(database: Database) -> Path | None:
    """None on PostgreSQL, whose processes share no folder."""
    return Path(f"{database.url.database}-erasures") if database.is_sqlite else None


def note_erasure(database: Database, keyring: Keyring, erasure: Erasure) -> None:
    """Call it before the commit, so that none is made without its note."""
    if (path := journal_path(database)) is None:
        return
    what = {"before": erasure.isoformat()} if isinstance(erasure, datetime) else erasure._asdict()
    try:
        with path.open("a") as file:
            # The line break comes first, so that a line that a crash cut off spoils no other.
            file.write("\n" + json.dumps({"key": keyring.id, **what}))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError("Cannot write {path}: {why}", path=path, why=error.strerror) from None


def noted_erasures(database: Database, keyring: Keyring) -> Iterator[Erasure]:
    """Without those of a store with another key that was once in this place."""
    path = journal_path(database)
    for line in path.read_bytes().splitlines() if path and path.exists() else ():
        with suppress(ValueError):
            noted = json.loads(line)
            if noted["key"] != keyring.id:
                continue
            if "before" in noted:
                yield datetime.fromisoformat(noted["before"])
            else:
                yield ErasedOrder(noted["account"], noted["order_id"])
