"""Whether backups are being made, and alerts get through."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import exists, func, select

from services.admin.setup.health import BACKUP_OLD_AFTER
from services.core.desk import Desk
from services.store.continuity.restores import last_backup
from services.store.tables.alerts import alert_channels, unsent_alerts


@dataclass(frozen=True)
class Upkeep:
    # False on PostgreSQL, which pg_dump backs up.
    knows_backups: bool
    last_backup: datetime | None
    backup_is_old: bool
    last_alert: datetime | None
    # By their place in the configuration: the URLs are secrets.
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
