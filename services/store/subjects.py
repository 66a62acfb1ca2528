"""Marking state as out of date. A subject is an object, an order or an account-wide matter."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from services.domain.objects import Ref
from services.store.rows import insert
from services.store.tables.facts import accounts
from services.store.tables.work import dirty

# An order's subject has its comparison's key as id.
ORDER = "order"
# An event that is about no object, by its id.
UNPARSED_EVENT = "set-aside event"
INCIDENT = "incident"
REFUSALS = Ref("account", "refusals")
UNPARSED = Ref("account", "set aside")


def mark_dirty(connection: Connection, account: str, subjects: Iterable[Ref]) -> None:
    """Call it in the transaction that writes the facts."""
    rows = [{"account": account, "kind": kind, "key": key} for kind, key in dict.fromkeys(subjects)]
    insert(connection, dirty, rows)


def lock_account(connection: Connection, account: str) -> None:
    """Held until commit by whoever changes the account's state, cases or inquiry queue.

    The receiver never takes it. On SQLite, the write lock does this already.
    """
    if connection.dialect.name != "sqlite":
        connection.execute(select(accounts.c.name).filter_by(name=account).with_for_update())
