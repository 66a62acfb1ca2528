"""Preparing a chargeback's evidence. Nothing here reaches the provider."""

from services.core.desk import Desk
from services.domain.actors import Actor
from services.domain.errors import InputError
from services.domain.text import storable
from services.state.chargebacks.model import Chargeback
from services.workflows.evidence.checklist import ITEMS
from services.workflows.evidence.dossier import Act
from services.workflows.evidence.entries import new_entry
from services.workflows.evidence.files import MAX_FILES, checked_name

MAX_STATEMENT_LENGTH = 200_000
MAX_NOTE_LENGTH = 4000


def save_statement(desk: Desk, actor: Actor, case: Chargeback, text: str, *, seen: str) -> None:
    """`seen` is the statement that the person began from."""
    with new_entry(desk, actor, case, Act.STATEMENT) as entry:
        entry.require_unsubmitted()
        if entry.dossier.statement != seen:
            raise InputError("Someone else has changed the statement meanwhile.")
        entry.keep_text(checked_text(text, MAX_STATEMENT_LENGTH))


def add_note(desk: Desk, actor: Actor, case: Chargeback, text: str) -> None:
    """For colleagues. No pack holds it."""
    with new_entry(desk, actor, case, Act.INTERNAL_NOTE) as entry:
        if not (note := checked_text(text, MAX_NOTE_LENGTH)):
            raise InputError("The note is empty.")
        entry.keep_text(note)


def attach(desk: Desk, actor: Actor, case: Chargeback, name: str, content: bytes) -> None:
    with new_entry(desk, actor, case, Act.ATTACH) as entry:
        entry.require_unsubmitted()
        if len(entry.dossier.attachments) >= MAX_FILES:
            raise InputError(
                "A chargeback holds at most {limit} of these. Remove one.", limit=MAX_FILES
            )
        entry.keep_text(checked_name(name, content))
        entry.keep_file(content)


def remove(desk: Desk, actor: Actor, case: Chargeback, entry_id: int) -> None:
    """Erases an attachment, an internal note or an earlier statement.

    An attachment that an earlier submission holds is only left out of the next pack.
    """
    with new_entry(desk, actor, case, Act.ERASE) as entry:
        dossier = entry.dossier
        removable = dossier.of(Act.ATTACH, Act.INTERNAL_NOTE) + dossier.earlier_statements
        found = next((each for each in removable if each.id == entry_id), None)
        if found is None:
            raise InputError("That note or attachment is no longer there.")
        if found.act == Act.ATTACH:
            entry.require_unsubmitted()
            entry.act = Act.REMOVE
        elif entry_id in dossier.frozen_ids:
            raise InputError("That statement was submitted, so it is frozen.")
        if entry_id not in dossier.frozen_ids:
            entry.erase([found.text_body_id, found.file_body_id])
        # The PDF of an outdated pack may quote what is being erased.
        if found.act == Act.ATTACH or not dossier.last_pack_is_current:
            entry.erase(pack.file_body_id for pack in dossier.of(Act.PACK))
        entry.values["item"] = str(entry_id)


def tick(desk: Desk, actor: Actor, case: Chargeback, item: str, *, done: bool) -> None:
    with new_entry(desk, actor, case, Act.TICK if done else Act.UNTICK) as entry:
        entry.require_unsubmitted()
        if item not in ITEMS:
            raise InputError("The checklist has no item {item}.", item=repr(item[:40]))
        entry.values["item"] = item


def checked_text(text: str, limit: int) -> str:
    """Refused rather than cut, as a box with a limit would cut a pasted text without a word."""
    if len(text) > limit:
        raise InputError(
            "That text has {length} characters; the limit is {limit}.",
            length=len(text),
            limit=limit,
        )
    return as_stored(text)


def as_stored(text: str) -> str:
    return storable(text).strip()
