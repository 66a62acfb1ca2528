"""Sparing a shop that does not answer: one probe now and then, instead of every message."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, case, select

from services.deliveries.model import State
from services.domain.text import msg
from services.outbox.alerts import raise_alert
from services.outbox.model import ONWARD, Cause
from services.outbox.retries import wait_after
from services.store.rows import as_values, columns_for, upsert
from services.store.subjects import mark_stale
from services.store.tables.onward import onward, onward_pauses

PAUSE_AFTER_FAILURES = 3
LONGEST_PAUSE = timedelta(minutes=5)
DOWN_AFTER = timedelta(minutes=15)


@dataclass(frozen=True)
class Pause:
    account: str
    target: str
    since: datetime
    failures: int
    until: datetime


def load_pause(connection: Connection, account: str, target: str) -> Pause | None:
    query = select(*columns_for(onward_pauses, Pause)).filter_by(account=account, target=target)
    row = connection.execute(query).first()
    return Pause(*row) if row else None


def end_pause(connection: Connection, account: str, target: str) -> None:
    connection.execute(onward_pauses.delete().filter_by(account=account, target=target))


def note_no_answer(connection: Connection, account: str, target: str, now: datetime) -> None:
    old = load_pause(connection, account, target)
    since, failures = (old.since, old.failures + 1) if old else (now, 1)
    beyond = failures - PAUSE_AFTER_FAILURES + 1
    until = now + min(wait_after(beyond), LONGEST_PAUSE) if beyond > 0 else now
    upsert(connection, onward_pauses, [as_values(Pause(account, target, since, failures, until))])
    if beyond > 0 and now - since >= DOWN_AFTER:
        message = msg("The shop does not answer at {setting}", setting=f"{target}_url")
        link = {"page": "onward", "state": State.RETRYING.value}
        raise_alert(connection, account, f"down {target} {since}", message, link, now)
        _give_up_overdue(connection, account, target, now)


def _give_up_overdue(connection: Connection, account: str, target: str, now: datetime) -> None:
    """The probe's failure stands for the messages that waited behind it."""
    overdue = (
        onward.update()
        .filter_by(account=account, target=target, leased_until=None)
        .where(onward.c.due_at <= now, onward.c.gives_up_at <= now)
        .values(
            state=case((onward.c.outdated, State.NOT_SENT.value), else_=State.FAILED.value),
            due_at=None,
            cause=Cause.UNREACHABLE,
            failure=msg("The shop stayed unavailable"),
        )
    )
    if connection.execute(overdue).rowcount:
        mark_stale(connection, account, [ONWARD])
