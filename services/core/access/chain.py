"""Checking that the audit trail is whole, and that the records agree with it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from services.core.access.audit import entry_seal, head_values
from services.core.access.records import altered_records
from services.core.desk import Desk
from services.domain.text import Message, msg
from services.store.keyring import Keyring
from services.store.tables.audit import audit_entries, audit_head


@dataclass(frozen=True)
class ChainCheck:
    # How many entries, from the first, are as they were written.
    intact: int
    last_seal: str
    # The first one. None if the trail is whole, and the records agree with it.
    problem: Message | None = None
    # Each exception and closed period that is not as it was sealed.
    altered: Sequence[Message] = ()


def verify_chain(desk: Desk) -> ChainCheck:
    """Names the first changed or missing entry, or else every altered record."""
    with desk.db.read() as connection:
        check = _follow_entries(connection, desk.keyring)
        problem = check.problem or _head_problem(connection, desk.keyring, check)
        # A broken trail is no measure for the records.
        altered = [] if problem else altered_records(connection, desk.keyring)
    return ChainCheck(check.intact, check.last_seal, altered[0] if altered else problem, altered)


def _follow_entries(connection: Connection, keyring: Keyring) -> ChainCheck:
    intact, seal = 0, ""
    query = select(audit_entries).order_by(audit_entries.c.number).execution_options(yield_per=2000)
    with connection.execute(query) as entries:
        try:
            for entry in entries:
                if entry.number > intact + 1:
                    return ChainCheck(intact, seal, _missing(intact + 1))
                if entry.seal != entry_seal(keyring, seal, entry._asdict()):
                    changed = msg("Audit entry {number} was changed.", number=entry.number)
                    return ChainCheck(intact, seal, changed)
                intact, seal = entry.number, entry.seal
        except (ValueError, TypeError, OverflowError):
            unreadable = msg("An audit entry after {number} is unreadable.", number=intact)
            return ChainCheck(intact, seal, unreadable)
    return ChainCheck(intact, seal)


def _head_problem(connection: Connection, keyring: Keyring, check: ChainCheck) -> Message | None:
    head = connection.execute(select(audit_head)).first()
    if head is None and check.intact == 0:
        return None
    if head is not None and head._asdict() == head_values(keyring, check.intact, check.last_seal):
        return None
    if head is not None and head.number > check.intact:
        return _missing(check.intact + 1)
    return msg(
        "The record of the audit trail's end was changed: entries after {number} may be missing.",
        number=check.intact,
    )


def _missing(number: int) -> Message:
    return msg("Audit entry {number} is missing.", number=number)
