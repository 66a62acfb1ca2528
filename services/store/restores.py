"""Each account's latest restore from a backup, and whether paydesk has caught up since."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from services.store.rows import as_values, columns_for, upsert
from services.store.tables.facts import accounts
from services.store.tables.upkeep import backups, restores
from services.store.tables.work import duties
from services.store.uptime import RECEIVER, WORKER, last_seen


@dataclass(frozen=True)
class Restore:
    account: str
    # The last moment that the restored store knows of.
    lost_from: datetime
    noticed_at: datetime
    # When a worker first ran on it.
    resumed_at: datetime | None = None
    # When the shop had been read, and the inquiries that follow from that were queued.
    planned_at: datetime | None = None
    # Until this is set, an order may have a payment that the store knows nothing of.
    caught_up_at: datetime | None = None
    # The person who chose not to wait for the catching up.
    cut_short_by: str | None = None


def latest_restore(connection: Connection, account: str) -> Restore | None:
    query = select(*columns_for(restores, Restore)).filter_by(account=account)
    row = connection.execute(query).first()
    return Restore(*row) if row else None


def is_catching_up(connection: Connection, account: str) -> bool:
    restore = latest_restore(connection, account)
    return restore is not None and restore.caught_up_at is None


def last_backup(connection: Connection) -> datetime | None:
    began_at: datetime | None = connection.scalar(select(func.max(backups.c.began_at)))
    return began_at


def record_restore(connection: Connection, now: datetime, since: datetime | None = None) -> None:
    """For every account. By default, what is lost begins at the store's last sign of life."""
    signs = last_seen(connection, RECEIVER), last_seen(connection, WORKER), last_backup(connection)
    since = min(now, since or max(filter(None, signs), default=now))
    for account in connection.scalars(select(accounts.c.name).order_by(accounts.c.name)).all():
        earlier = latest_restore(connection, account)
        unfinished = earlier.lost_from if earlier and not earlier.caught_up_at else since
        upsert(connection, restores, [as_values(Restore(account, min(since, unfinished), now))])
    connection.execute(duties.update().values(due_at=now, leased_until=None))
