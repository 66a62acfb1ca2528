"""Adding to a chargeback's dossier. Nothing here reaches the provider."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from services.access import audit
from services.chargebacks.model import Chargeback, Response, demand_of
from services.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.errors import InputError
from services.domain.text import storable
from services.evidence.checklist import ITEMS
from services.evidence.dossier import Act, entries_of
from services.evidence.files import MAX_FILES, checked_name
from services.objects.state import load_objects
from services.store.bodies import Body, body_values
from services.store.rows import insert, new_id
from services.store.subjects import lock_account
from services.store.tables.chargebacks import evidence_entries
from services.store.tables.facts import bodies

MAX_NOTE_LENGTH = 4000
MAX_NOTES = 50


def add_note(desk: Desk, actor: Actor, case: Chargeback, text: str) -> None:
    with _recording(desk, actor, case, Act.NOTE) as (connection, entry):
        note = storable(text).strip()
        if not 0 < len(note) <= MAX_NOTE_LENGTH:
            raise InputError("A note needs 1 to {limit} characters.", limit=MAX_NOTE_LENGTH)
        _check_room(connection, case, Act.NOTE, MAX_NOTES)
        entry["text_body_id"] = _seal(desk, connection, note.encode())


def attach(desk: Desk, actor: Actor, case: Chargeback, name: str, content: bytes) -> None:
    with _recording(desk, actor, case, Act.ATTACH) as (connection, entry):
        safe_name = checked_name(name, content)
        _check_room(connection, case, Act.ATTACH, MAX_FILES)
        entry["text_body_id"] = _seal(desk, connection, safe_name.encode())
        entry["file_body_id"] = _seal(desk, connection, content)
        entry["size"] = len(content)


def remove(desk: Desk, actor: Actor, case: Chargeback, entry_id: int) -> None:
    """Erases a note or an attachment."""
    with _recording(desk, actor, case, Act.REMOVE) as (connection, entry):
        found = [e for e in entries_of(connection, case) if e.id == entry_id and e.text_body_id]
        if not found:
            raise InputError("That note or attachment is no longer there.")
        sealed = [found[0].text_body_id, found[0].file_body_id]
        connection.execute(bodies.delete().where(bodies.c.id.in_(list(filter(None, sealed)))))
        entry["item"] = str(entry_id)


def tick(desk: Desk, actor: Actor, case: Chargeback, item: str, *, done: bool) -> None:
    with _recording(desk, actor, case, Act.TICK if done else Act.UNTICK) as (_, entry):
        if item not in ITEMS:
            raise InputError("The checklist has no item {item}.", item=repr(item[:40]))
        entry["item"] = item


def respond(desk: Desk, actor: Actor, case: Chargeback, response: Response) -> None:
    """`case` is as the person saw it. Giving the money up is for finance."""
    if response == Response.ACCEPT:
        actor.require(Role.FINANCE)
    with _recording(desk, actor, case, response) as (connection, _):
        ref = case.state.ref
        if demand_of(load_objects(connection, case.account, {ref})[ref]) != demand_of(case.state):
            raise InputError("The provider has changed this chargeback meanwhile. Look again.")


@contextmanager
def _recording(
    desk: Desk, actor: Actor, case: Chargeback, act: str
) -> Iterator[tuple[Connection, dict[str, object]]]:
    """The caller completes the entry, or raises so that nothing is kept."""
    actor.require_named(Role.SUPPORT)
    entry: dict[str, object] = {
        "account": case.account,
        "chargeback_id": case.id,
        "act": act,
        "demand": demand_of(case.state),
        "by": storable(actor.name),
        "at": desk.clock(),
    }
    with desk.db.write() as connection:
        lock_account(connection, case.account)
        yield connection, entry
        insert(connection, evidence_entries, [entry])
        details = {name: entry.get(name) for name in ("account", "item", "size")}
        audit.record(desk, connection, actor, f"evidence_{act}", case.id, **details)


def _check_room(connection: Connection, case: Chargeback, act: Act, limit: int) -> None:
    if sum(entry.act == act for entry in entries_of(connection, case)) >= limit:
        raise InputError("A chargeback holds at most {limit} of these. Remove one.", limit=limit)


def _seal(desk: Desk, connection: Connection, content: bytes) -> str:
    body_id = f"evidence-{new_id()}"
    body = body_values(desk.keyring, body_id, Body({}, content), desk.clock())
    insert(connection, bodies, [body])
    return body_id
