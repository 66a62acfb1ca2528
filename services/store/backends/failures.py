"""Telling a store that is down or damaged from a statement that is wrong."""

import sqlite3

from sqlalchemy import exc

from services.domain.errors import StoreUnavailable, StoreUnfit

_UNAVAILABLE = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.TimeoutError,
    sqlite3.OperationalError,
)
# SQLite has one code for every bad statement, so only its words tell these apart.
_SQLITE_MISSING = ("no such table", "no such column", "has no column named")
_POSTGRESQL_MISSING = ("42P01", "42703")
_POSTGRESQL_LIMIT_EXCEEDED = "54"


def store_failure(error: Exception) -> StoreUnavailable | None:
    """The error to show for a failed store, or None if the statement itself is at fault."""
    cause = getattr(error, "orig", error)
    why = str(cause).partition("\n")[0]
    sqlite_code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
    sqlstate = getattr(cause, "sqlstate", None) or ""
    is_bad_statement = sqlite_code == sqlite3.SQLITE_ERROR
    if sqlstate in _POSTGRESQL_MISSING or (
        is_bad_statement and any(words in why for words in _SQLITE_MISSING)
    ):
        return StoreUnfit(
            "The store's schema is not what this version of paydesk expects: {why}. "
            "Undo the change to its tables, or restore it from a backup.",
            why=why,
        )
    if sqlite_code == sqlite3.SQLITE_CORRUPT:
        return StoreUnfit("The store is damaged: {why}. Restore it from a backup.", why=why)
    if is_bad_statement or sqlstate.startswith(_POSTGRESQL_LIMIT_EXCEEDED):
        return None
    if isinstance(error, _UNAVAILABLE) or getattr(error, "connection_invalidated", False):
        return StoreUnavailable("The store is unavailable: {why}", why=why)
    return None


def is_unavailable(error: Exception) -> bool:
    """Whether the store itself failed, so that the same statement may work later."""
    return store_failure(error) is not None


def replaced() -> StoreUnfit:
    return StoreUnfit(
        "The store was replaced while paydesk was running. Stop every paydesk process. "
        "To restore a backup, follow the manual from its first step."
    )
