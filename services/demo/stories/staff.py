"""What the fictional staff decided."""

from sqlalchemy import select

from services.decisions.deciding import decide
from services.desk import Desk
from services.domain.actors import Actor, Proof, Role
from services.review.model import CaseState
from services.store.tables.review import cases

FINANCE = Actor("Demo Finance", Role.FINANCE, Proof.SIGNED_IN)


def decide_open_cases(desk: Desk, kind: str, action: str, reason: str, leave: int = 0) -> None:
    query = select(cases).filter_by(kind=kind, state=CaseState.OPEN).order_by(cases.c.order_id)
    with desk.db.read() as connection:
        waiting = connection.execute(query).all()
    for case in waiting[leave:]:
        decide(desk, FINANCE, case.id, case.version, action, reason)
