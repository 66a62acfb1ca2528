"""Each object's latest change, and what became of it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection

from services.domain.objects import MOVABLE, Ref
from services.state.objects.state import ObjectState
from services.store.rows import records_by
from services.store.tables.onward import changes

# Held for no case: the store was restored, and may not know an earlier payment yet.
CATCHING_UP = "catching_up"


class Disposition(StrEnum):
    TOLD = "told"
    # Waiting for a person, for the difference to go away, or for paydesk to catch up.
    HELD = "held"
    # A person decided that the shop is not to be told.
    WITHHELD = "withheld"
    # Imported, or from before paydesk listened. A notification of it would still be news.
    PAST = "past"
    # Telling it would mislead, or there was nowhere to send it.
    PASSED = "passed"


@dataclass(slots=True)
class Change:
    kind: str
    object_id: str
    number: int
    step: str
    noted_at: datetime
    told_step: str | None = None
    # None until it has been judged.
    fate: str | None = None
    comparison: str | None = None
    subscription_id: str | None = None
    # Once it is told, the order that the shop last heard of.
    order_id: str | None = None
    # The order was known when the payment was held or announced, so the two were compared.
    compared: bool | None = None
    # The kind of the first case that it waits for, or CATCHING_UP.
    held_for: str | None = None


def step_of(state: ObjectState) -> str:
    """What must differ to be a change. A refund turning from "partial" to "full" is none."""
    return (state.status or state.phase) if state.kind in MOVABLE else state.phase


def changes_by(
    connection: Connection, account: str, column: str, values: Collection[str]
) -> dict[Ref, Change]:
    found = records_by(connection, account, Change, changes.c[column], values)
    return {Ref(change.kind, change.object_id): change for change in found}
