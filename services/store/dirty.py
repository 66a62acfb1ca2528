"""Marks keys as dirty, so that the projection derives their state again.

A key names an object, an order or a matter of the whole account. Its text is stored, and is part
of the ids of its cases, so it cannot be reworded.
"""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from services.domain.objects import Ref
from services.store.rows import insert
from services.store.tables.facts import accounts
from services.store.tables.work import dirty

# An order's key has its comparison's key as id.
ORDER = "order"
# An event that is about no object, by its id.
UNPARSED_EVENT = "set-aside event"
INCIDENT = "incident"
REFUSALS = Ref("account", "refusals")
UNPARSED = Ref("account", "set aside")


def mark_dirty(connection: Connection, account: str, keys: Iterable[Ref]) -> None:
    """Call it in the transaction that writes the facts."""
    rows = [{"account": account, "kind": kind, "key": key} for kind, key in dict.fromkeys(keys)]
    insert(connection, dirty, rows)


def lock_account(connection: Connection, account: str) -> None:
    """Held until commit by whoever changes the account's state, cases or inquiry queue.

    The receiver never takes it. On SQLite, the write lock does this already.
    """
    if connection.dialect.name != "sqlite":
        connection.execute(select(accounts.c.name).filter_by(name=account).with_for_update())
