"""Ridding a SQLite file of what a migration took out of its rows.

Old values may stay in free pages, in the unused parts of pages and in the log. Those cannot be
cleared within the migration's transaction, so it leaves a mark that lasts until they are.
"""

from sqlalchemy import Connection, inspect

from services.domain.errors import StoreUnavailable
from services.store.database import Database

_MARK = "compaction_due"


def ask_for_compaction(connection: Connection) -> None:
    connection.exec_driver_sql(f"CREATE TABLE IF NOT EXISTS {_MARK} (unused INTEGER)")


def compact_if_due(database: Database) -> None:
    with database.read() as connection:
        if not inspect(connection).has_table(_MARK):
            return
    try:
        with database.outside_transaction() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                raise StoreUnavailable("Another process is using the store")
    except StoreUnavailable as error:
        raise StoreUnavailable(
            "The store is upgraded, but its files still hold unencrypted text. {why}. Stop other "
            "processes, have twice the store's size free, and run `paydesk init` again.",
            why=error.message,
        ) from None
    with database.write() as connection:
        connection.exec_driver_sql(f"DROP TABLE IF EXISTS {_MARK}")
