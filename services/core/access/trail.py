"""Reading the audit trail."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import or_, select

from services.core.desk import Desk
from services.domain.actors import Actor, Role
from services.store.rows import AnySelect, Page, columns_for, count, paged, within
from services.store.tables.audit import audit_entries


@dataclass(frozen=True)
class AuditEntry:
    number: int
    at: datetime
    by: str
    proof: str
    action: str
    subject: str
    details: dict[str, str] | None
    seal: str


@dataclass(frozen=True)
class AuditFilter:
    number: int | None = None
    action: str | None = None
    # Part of a person's name or of a subject.
    text: str = ""
    start: datetime | None = None
    end: datetime | None = None


def list_entries(
    desk: Desk, actor: Actor, wanted: AuditFilter, page: Page | None = None
) -> list[AuditEntry]:
    """Newest first."""
    actor.require(Role.FINANCE)
    query = paged(_matching(wanted).order_by(audit_entries.c.number.desc()), page)
    with desk.db.read() as connection:
        return [AuditEntry(*row) for row in connection.execute(query)]


def count_entries(desk: Desk, wanted: AuditFilter) -> int:
    with desk.db.read() as connection:
        return count(connection, _matching(wanted))


def recorded_actions(desk: Desk) -> list[str]:
    action = audit_entries.c.action
    with desk.db.read() as connection:
        return list(connection.scalars(select(action).distinct().order_by(action)))


def _matching(wanted: AuditFilter) -> AnySelect:
    entry = audit_entries.c
    query = select(*columns_for(audit_entries, AuditEntry))
    if wanted.number is not None:
        query = query.where(entry.number == wanted.number)
    if wanted.action:
        query = query.where(entry.action == wanted.action)
    if wanted.text:
        searched = (entry.by, entry.subject)
        query = query.where(or_(*(c.icontains(wanted.text, autoescape=True) for c in searched)))
    return query.where(within(entry.at, wanted.start, wanted.end))
