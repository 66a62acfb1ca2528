"""Each object's latest change, and its disposition: whether an event was emitted for it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection

from services.domain.findings import Finding
from services.domain.objects import MOVABLE, Ref
from services.state.objects.state import ObjectState
from services.store.rows import records_by
from services.store.tables.onward import changes

# The value of `held_for` after a restore, while the store may still lack an earlier payment.
CATCHING_UP = "catching_up"


class Disposition(StrEnum):
    """What the outbox did with a change. The values are stored, so they cannot be renamed."""

    EMITTED = "told"
    # The change waits for a person, for a difference to go away, or for paydesk to catch up.
    HELD = "held"
    # A person decided that the shop is not to be told.
    WITHHELD = "withheld"
    # The change was imported, or happened before paydesk listened. It is judged again if a
    # notification of it arrives.
    PAST = "past"
    # No event was emitted, because it would have misled the shop or events were not switched on.
    SKIPPED = "passed"


@dataclass(slots=True)
class Change:
    kind: str
    object_id: str
    number: int
    step: str
    noted_at: datetime
    emitted_step: str | None = None
    # This is None until the change has been judged.
    disposition: str | None = None
    comparison: str | None = None
    subscription_id: str | None = None
    # Once the change is emitted, this is the order that the event named.
    order_id: str | None = None
    # The order was known when the payment was held or emitted, so the two were compared.
    compared: bool | None = None
    # The kind of the first case that the payment waits for, or CATCHING_UP.
    held_for: str | None = None


@dataclass(frozen=True)
class Ruling:
    disposition: Disposition
    held_for: str | None = None
    # The cases that a held payment waits for, or None if it goes on waiting for the same ones.
    cases: list[Finding] | None = field(default_factory=list)
    # Too little is known just now to close those cases.
    in_doubt: bool = False


EMITTED = Ruling(Disposition.EMITTED)
PAST = Ruling(Disposition.PAST)
SKIPPED = Ruling(Disposition.SKIPPED)


def step_of(state: ObjectState) -> str:
    """The value that must differ for there to be a change: the phase, or a status that can move
    back.

    So a refund whose status turns from "partial" to "full" has not changed.
    """
    return (state.status or state.phase) if state.kind in MOVABLE else state.phase


def changes_by(
    connection: Connection, account: str, column: str, values: Collection[str]
) -> dict[Ref, Change]:
    found = records_by(connection, account, Change, changes.c[column], values)
    return {Ref(change.kind, change.object_id): change for change in found}
