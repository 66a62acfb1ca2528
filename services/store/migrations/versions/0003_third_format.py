"""The third store format."""

from collections.abc import Callable

from services.store.migrations.to_0003 import (
    account_groups,
    aliases,
    constraints,
    dispositions,
    jobs,
    lists,
    message_codes,
    settlements,
)

revision = "0003"
down_revision = "0002"

# The `upgrade` of each module in `to_0003`, in the order in which they run.
STEPS: tuple[Callable[[], None], ...] = (
    jobs.upgrade,
    message_codes.upgrade,
    constraints.upgrade,
    dispositions.upgrade,
    account_groups.upgrade,
    lists.upgrade,
    aliases.upgrade,
    settlements.upgrade,
)


def upgrade() -> None:
    for step in STEPS:
        step()
