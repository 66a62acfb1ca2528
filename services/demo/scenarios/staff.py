"""The decisions and notes that the fictional staff make in the scenarios."""

from sqlalchemy import select

from services.core.desk import Desk
from services.domain.actors import Actor, Proof, Role
from services.state.cases.model import CaseState
from services.state.chargebacks.board import find_chargebacks
from services.store.tables.cases import cases
from services.workflows.decisions.deciding import decide
from services.workflows.decisions.triage import assign
from services.workflows.evidence.recording import add_note

FINANCE = Actor("Demo Finance", Role.FINANCE, Proof.SIGNED_IN)


def decide_open_cases(desk: Desk, kind: str, action: str, reason: str, leave: int = 0) -> None:
    query = select(cases).filter_by(kind=kind, state=CaseState.OPEN).order_by(cases.c.order_id)
    with desk.db.read() as connection:
        waiting = connection.execute(query).all()
    for case in waiting[leave:]:
        decide(desk, FINANCE, case.id, case.version, action, reason)


def take_on_chargeback(desk: Desk, chargeback_id: str, note: str) -> None:
    (chargeback,) = find_chargebacks(desk, chargeback_id)
    assign(desk, FINANCE, chargeback.exception_id or "", FINANCE.name)
    add_note(desk, FINANCE, chargeback, note)
