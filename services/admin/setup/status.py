"""What the Status page shows beyond health: each account's last activity, backups and alerts."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, Table, exists, func, select

from services.admin.setup.health import BACKUP_OLD_AFTER, MAX_COUNTED
from services.core.desk import Desk
from services.domain.provenance import Origin, StatusSource
from services.domain.text import Message
from services.state.inquiry.queue import waiting_by
from services.store.continuity.restores import last_backup
from services.store.rows import AnySelect, count, of_account
from services.store.tables.alerts import alert_channels, unsent_alerts
from services.store.tables.facts import observations, receipts
from services.store.tables.work import jobs

# The tables have no index by account, so only this many of their newest rows are searched.
NEWEST_ROWS = 20_000


@dataclass(frozen=True)
class LastEvent:
    at: datetime | None
    # True if no time was found, but there are older rows that were not searched.
    perhaps_earlier: bool = False
    failure: Message | None = None


@dataclass(frozen=True)
class Activity:
    notification: LastEvent
    inquiry: LastEvent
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


def _last(connection: Connection, table: Table, query: AnySelect) -> LastEvent:
    floor = (connection.scalar(select(func.max(table.c.id))) or 0) - NEWEST_ROWS
    newest = query.where(table.c.id > floor).order_by(table.c.id.desc()).limit(1)
    if row := connection.execute(newest).first():
        return LastEvent(row[0], failure=row._mapping.get("failure"))
    return LastEvent(None, perhaps_earlier=floor > 0)


@dataclass(frozen=True)
class Upkeep:
    # False on PostgreSQL, which pg_dump backs up.
    knows_backups: bool
    last_backup: datetime | None
    backup_is_old: bool
    last_alert: datetime | None
    # The URLs are secrets, so they are named by their place in the configuration.
    refusing_urls: list[str]


def load_upkeep(desk: Desk) -> Upkeep:
    ids = [desk.keyring.searchable(url.get_secret_value()) for url in desk.settings.alerts.urls]
    channels = alert_channels.c
    has_unsent = exists().where(unsent_alerts.c.channel == channels.id)
    with desk.db.read() as connection:
        began_at = last_backup(connection)
        sent_at = connection.scalar(select(func.max(channels.sent_at)).where(channels.id.in_(ids)))
        failing = set(
            connection.scalars(select(channels.id).where(channels.failures > 0, has_unsent))
        )
    return Upkeep(
        desk.db.is_sqlite,
        began_at,
        began_at is not None and desk.clock() - began_at > BACKUP_OLD_AFTER,
        sent_at,
        [f"alerts.urls.{position}" for position, id_ in enumerate(ids) if id_ in failing],
    )
