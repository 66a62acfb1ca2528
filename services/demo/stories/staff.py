"""What the fictional staff decided."""

from sqlalchemy import select

from services.chargebacks.board import find_chargebacks
from services.decisions.deciding import decide
from services.decisions.triage import assign
from services.desk import Desk
from services.domain.actors import Actor, Proof, Role
from services.evidence.recording import add_note
from services.review.model import CaseState
from services.store.tables.review import cases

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
