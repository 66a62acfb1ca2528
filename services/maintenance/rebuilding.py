"""Deriving a live store's state again."""

from collections.abc import Callable

from services.derivation import catch_up
from services.derivation.everything import mark_all_stale
from services.desk import Desk


def rebuild(desk: Desk, on_progress: Callable[[int], None] | None = None) -> None:
    """In place: emptying the state first would close cases, only to open them again."""
    for account in desk.accounts:
        mark_all_stale(desk, account)
    catch_up(desk, on_progress)
