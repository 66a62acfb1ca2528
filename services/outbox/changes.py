"""Each object's latest change, and what became of it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection

from services.domain.objects import MOVABLE, Ref
from services.objects.state import ObjectState
from services.store.finding import records_by
from services.store.tables.onward import changes


class Fate(StrEnum):
    TOLD = "told"
    # Waiting for a person, or for the difference to go away.
    HELD = "held"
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
    after_decision: int
    told_step: str | None = None
    # None until it has been judged.
    fate: str | None = None
    comparison: str | None = None
    # The kind of the case that it waits for.
    held_for: str | None = None


def step_of(state: ObjectState) -> str:
    """What must differ to be a change. A refund turning from "partial" to "full" is none."""
    return (state.status or state.phase) if state.kind in MOVABLE else state.phase


def changes_by(
    connection: Connection, account: str, column: str, values: Collection[str]
) -> dict[Ref, Change]:
    found = records_by(connection, account, Change, changes.c[column], values)
    return {Ref(change.kind, change.object_id): change for change in found}
