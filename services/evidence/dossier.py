"""All that people have recorded for one chargeback."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection, select

from services.chargebacks.model import Chargeback, Response
from services.desk import Desk
from services.domain.actors import Actor, Role
from services.store.bodies import load_body
from services.store.rows import of_account
from services.store.tables.chargebacks import evidence_entries


class Act(StrEnum):
    """An entry's act is one of these, or a Response."""

    NOTE = "note"
    ATTACH = "attach"
    REMOVE = "remove"
    TICK = "tick"
    UNTICK = "untick"


@dataclass(frozen=True)
class Entry:
    id: int
    act: str
    item: str | None
    text_body_id: str | None
    file_body_id: str | None
    size: int | None
    by: str
    at: datetime
    # The note or file name. None once erased, and for a role that may not read it.
    text: str | None = None


@dataclass(frozen=True)
class Dossier:
    ticked: set[str]
    notes: list[Entry]
    attachments: list[Entry]
    responses: list[Entry]


def dossier_of(desk: Desk, actor: Actor, case: Chargeback) -> Dossier:
    with desk.db.read() as connection:
        entries = entries_of(connection, case)
        if actor.may(Role.SUPPORT):
            entries = [_with_text(desk, connection, entry) for entry in entries]
    ticks = {entry.item: entry.act for entry in entries if entry.act in {Act.TICK, Act.UNTICK}}
    return Dossier(
        {item for item, act in ticks.items() if item and act == Act.TICK},
        [entry for entry in entries if entry.act == Act.NOTE],
        [entry for entry in entries if entry.act == Act.ATTACH],
        [entry for entry in entries if entry.act in set(Response)],
    )


def entries_of(connection: Connection, case: Chargeback) -> list[Entry]:
    """Oldest first, without those that were removed."""
    columns = ("id", "act", "item", "text_body_id", "file_body_id", "size", "by", "at")
    query = select(*evidence_entries.c[columns]).filter_by(chargeback_id=case.id)
    query = query.where(of_account(evidence_entries, case.account)).order_by("id")
    entries = [Entry(*row) for row in connection.execute(query)]
    removed = {entry.item for entry in entries if entry.act == Act.REMOVE}
    return [entry for entry in entries if str(entry.id) not in removed]


def _with_text(desk: Desk, connection: Connection, entry: Entry) -> Entry:
    body = load_body(connection, desk.keyring, entry.text_body_id) if entry.text_body_id else None
    return replace(entry, text=body.content.decode()) if body else entry
