"""Lists and counts recorded decisions."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from services.core.desk import Desk
from services.store.rows import AnySelect, Page, columns_for, count, paged, within
from services.store.tables.cases import decisions
from services.workflows.decisions.model import Decision

_DECISIONS = select(*columns_for(decisions, Decision))


@dataclass(frozen=True)
class DecisionFilter:
    case_id: str | None = None
    account: str | None = None
    action: str | None = None
    start: datetime | None = None
    end: datetime | None = None


def decision_on(connection: Connection, case_id: str, version: int) -> Decision | None:
    row = connection.execute(_DECISIONS.filter_by(case_id=case_id, version=version)).first()
    return Decision(*row) if row else None


def list_decisions(desk: Desk, wanted: DecisionFilter, page: Page | None = None) -> list[Decision]:
    """Newest first."""
    query = paged(_matching(wanted).order_by(decisions.c.id.desc()), page)
    with desk.db.read() as connection:
        return [Decision(*row) for row in connection.execute(query)]


def count_decisions(desk: Desk, wanted: DecisionFilter) -> int:
    with desk.db.read() as connection:
        return count(connection, _matching(wanted))


def _matching(wanted: DecisionFilter) -> AnySelect:
    exact = {name: getattr(wanted, name) for name in ("case_id", "account", "action")}
    query = _DECISIONS.filter_by(**{name: value for name, value in exact.items() if value})
    return query.where(within(decisions.c.at, wanted.start, wanted.end))
