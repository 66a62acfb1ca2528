"""What each account did last. The tables have no index by account, so only their ends are read."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, Table, func, select

from services.admin.setup.health import MAX_COUNTED
from services.core.desk import Desk
from services.domain.provenance import Origin, StatusSource
from services.domain.text import Message
from services.state.inquiry.queue import waiting_by
from services.store.rows import AnySelect, count, of_account
from services.store.tables.facts import observations, receipts
from services.store.tables.work import jobs

NEWEST_ROWS = 20_000


@dataclass(frozen=True)
class Last:
    at: datetime | None
    # Where there is no time: older rows exist, and were not searched.
    perhaps_earlier: bool = False
    failure: Message | None = None


@dataclass(frozen=True)
class Activity:
    notification: Last
    inquiry: Last
    due_inquiries: int


def load_activity(desk: Desk) -> dict[str, Activity]:
    with desk.db.read() as connection:
        return {name: _activity(connection, name, desk.clock()) for name in desk.accounts}


def _activity(connection: Connection, account: str, now: datetime) -> Activity:
    arrived = select(receipts.c.received_at).where(
        of_account(receipts, account), receipts.c.origin != Origin.HISTORY
    )
    asked = select(*observations.c["observed_at", "failure"]).where(
        of_account(observations, account),
        observations.c.source == StatusSource.INQUIRY,
        # A new reading of an old answer is no new inquiry.
        observations.c.first_id.is_(None),
    )
    due = select(jobs.c.key).where(waiting_by(account, now))
    return Activity(
        _last(connection, receipts, arrived),
        _last(connection, observations, asked),
        count(connection, due.limit(MAX_COUNTED)),
    )


def _last(connection: Connection, table: Table, query: AnySelect) -> Last:
    floor = (connection.scalar(select(func.max(table.c.id))) or 0) - NEWEST_ROWS
    newest = query.where(table.c.id > floor).order_by(table.c.id.desc()).limit(1)
    if row := connection.execute(newest).first():
        return Last(row[0], failure=row._mapping.get("failure"))
    return Last(None, perhaps_earlier=floor > 0)
