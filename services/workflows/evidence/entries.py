"""Writing one entry of a chargeback's dossier, with its audit entry."""

import json
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from services.core.access import audit
from services.core.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.errors import InputError
from services.domain.text import Message, storable
from services.state.chargebacks.model import Chargeback, DisputeResponse, demand_of
from services.state.chargebacks.responses import RecordedResponse, standing_response
from services.state.objects.facts import load_facts
from services.state.objects.state import ObjectState, load_objects
from services.state.projection import deriving
from services.store.facts.bodies import Body, body_values
from services.store.messages import encode
from services.store.rows import insert, new_id
from services.store.tables.chargebacks import evidence_entries
from services.store.tables.facts import bodies
from services.workflows.evidence.dossier import Dossier, load_dossier


@dataclass
class NewEntry:
    """An entry being written. Its state is the current one, which the person may not have seen."""

    desk: Desk
    connection: Connection
    state: ObjectState
    answer: RecordedResponse | None
    dossier: Dossier
    act: str
    values: dict[str, object] = field(default_factory=dict)
    # Further details for the audit trail, which is not encrypted.
    audited: dict[str, object] = field(default_factory=dict)

    def require_unsubmitted(self) -> None:
        if self.answer and self.answer.response == DisputeResponse.SUBMITTED:
            raise InputError(
                "{name} has recorded the evidence as submitted, so it is frozen.",
                name=self.answer.by,
            )
        if self.dossier.is_being_submitted:
            raise InputError("The evidence is being submitted, so it is frozen.")

    def keep_note(self, note: Message) -> None:
        self.keep_text(json.dumps(encode(note)))
        self.audited["note"] = note

    def keep_text(self, text: str) -> None:
        self.values["text_body_id"] = self._encrypt(text.encode())

    def keep_file(self, content: bytes) -> None:
        self.values |= {"file_body_id": self._encrypt(content), "size": len(content)}

    def erase(self, body_ids: Iterable[str | None]) -> None:
        self.connection.execute(bodies.delete().where(bodies.c.id.in_([*filter(None, body_ids)])))

    def _encrypt(self, content: bytes) -> str:
        body_id = f"evidence-{new_id()}"
        body = body_values(self.desk.keyring, body_id, Body({}, content), self.desk.clock())
        insert(self.connection, bodies, [body])
        return body_id


@contextmanager
def new_entry(desk: Desk, actor: Actor, case: Chargeback, act: str) -> Iterator[NewEntry]:
    """Yield an entry for the caller to complete. If the caller raises, nothing is stored."""
    actor.require_named(Role.SUPPORT)
    account, ref = case.account, case.state.ref
    with _transaction(desk, case) as connection:
        state = load_objects(connection, account, {ref}).get(ref)
        if state is None:
            raise InputError("There is no chargeback {id}.", id=case.id)
        facts = load_facts(connection, account, [ref])[ref]
        answer = standing_response(connection, account, state, facts)
        entry = NewEntry(desk, connection, state, answer, load_dossier(desk, connection, case), act)
        yield entry
        about = {"account": account, "chargeback_id": case.id, "demand": demand_of(state)}
        author = {"by": storable(actor.name), "at": desk.clock()}
        insert(connection, evidence_entries, [{"act": entry.act} | about | author | entry.values])
        details = {name: entry.values.get(name) for name in ("item", "size")} | entry.audited
        action = f"evidence_{entry.act}"
        audit.record(desk, connection, actor, action, case.id, account=account, **details)


def _transaction(desk: Desk, case: Chargeback) -> AbstractContextManager[Connection]:
    """Derive in the same transaction, so that the chargeback's case shows a response at once.
    That needs a configured account.
    """
    if case.account not in desk.accounts:
        return desk.db.write()
    return deriving(desk, case.account, case.state.ref)
