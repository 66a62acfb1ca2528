"""Sending alerts. Each channel has its own queue, so a broken one repeats nothing on the rest."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from threading import Event

from sqlalchemy import Connection, and_, select, text, tuple_

from services.alerts.cases import WORTH_SENDING_FOR
from services.alerts.notify import apprise_for, notify
from services.alerts.wording import Alert, compose
from services.desk import Desk
from services.domain.errors import InputError
from services.store.rows import columns_for, delete, insert_new
from services.store.tables.alerts import alert_channels, alerts, unsent_alerts

# What is raised meanwhile goes out together.
QUIET_AFTER_SENDING = timedelta(seconds=30)
DEADLINE_SECONDS = 60
LEASE = timedelta(minutes=2)
LONGEST_WAIT = timedelta(minutes=30)
ALERTS_PER_MESSAGE = 10_000

logger = logging.getLogger(__name__)


class Channel:
    def __init__(self, desk: Desk, position: int, url: str) -> None:
        self.name = f"alerts.urls.{position}"
        self.id = desk.keyring.searchable(url)
        self._desk = desk
        require_usable(self.name, url)
        self._url = url
        self._row = alert_channels.update().filter_by(id=self.id)

    def turn(self, _stop: Event) -> bool:
        desk = self._desk
        with desk.db.read() as connection:
            if not (self._is_free(connection) and self._unsent(connection, limit=1)):
                return False
        with desk.db.write() as connection:
            failures = self._lease(connection, desk.clock())
            unsent = self._unsent(connection, ALERTS_PER_MESSAGE)
        if failures is None or not unsent:
            return False
        title, body = compose(unsent, desk.settings.dashboard)
        sent = notify(self._url, title, body, DEADLINE_SECONDS)
        with desk.db.write() as connection:
            if sent:
                self._note_sent(connection, unsent, desk.clock())
            else:
                self._note_failure(connection, failures + 1, desk.clock())
        return True

    def _is_free(self, connection: Connection) -> bool:
        free_at = connection.scalar(select(alert_channels.c.free_at).filter_by(id=self.id))
        return free_at is None or free_at <= self._desk.clock()

    def _unsent(self, connection: Connection, limit: int) -> list[Alert]:
        same = and_(*(unsent_alerts.c[name] == alerts.c[name] for name in ("account", "key")))
        query = (
            select(*columns_for(alerts, Alert))
            .join_from(unsent_alerts, alerts, same)
            .where(unsent_alerts.c.channel == self.id)
        )
        return [Alert(*row) for row in connection.execute(query.limit(limit))]

    def _lease(self, connection: Connection, now: datetime) -> int | None:
        """The failures so far; None if another process was faster."""
        insert_new(connection, alert_channels, [{"id": self.id, "free_at": now, "failures": 0}])
        taking = self._row.where(alert_channels.c.free_at <= now).values(free_at=now + LEASE)
        failures: int | None = connection.scalar(taking.returning(alert_channels.c.failures))
        return failures

    def _note_sent(self, connection: Connection, sent: list[Alert], now: datetime) -> None:
        rows = [{"channel": self.id, "account": a.account, "key": a.key} for a in sent]
        delete(connection, unsent_alerts, rows)
        free_at = now + QUIET_AFTER_SENDING
        connection.execute(self._row.values(free_at=free_at, failures=0, sent_at=now))

    def _note_failure(self, connection: Connection, failures: int, now: datetime) -> None:
        wait = min(QUIET_AFTER_SENDING * 2 ** min(failures - 1, 10), LONGEST_WAIT)
        logger.error("%s did not take an alert. Trying again in %s.", self.name, wait)
        connection.execute(self._row.values(free_at=now + wait, failures=failures))


def channels_of(desk: Desk) -> list[Channel]:
    """Raises InputError for a URL that Apprise cannot use."""
    urls = enumerate(desk.settings.alerts.urls)
    return [Channel(desk, position, url.get_secret_value()) for position, url in urls]


def hand_out(desk: Desk, channels: Sequence[Channel]) -> bool:
    """Put the newly raised alerts into every channel's queue."""
    fresh = select(*alerts.c["account", "key"]).where(text("fresh")).limit(1000)
    with desk.db.read() as connection:
        if connection.execute(fresh.limit(1)).first() is None:
            return False
    taking = alerts.update().where(tuple_(*alerts.c["account", "key"]).in_(fresh), alerts.c.fresh)
    with desk.db.write() as connection:
        taken = connection.execute(taking.values(fresh=False).returning(alerts)).all()
        rows = [
            {"channel": channel.id, "account": alert.account, "key": alert.key, "tries": 0}
            for alert in taken
            if alert.raised_at > desk.clock() - WORTH_SENDING_FOR
            for channel in channels
        ]
        insert_new(connection, unsent_alerts, rows)
    return True


def require_usable(name: str, url: str) -> None:
    if apprise_for(url) is None:
        raise InputError("Bad configuration:\n  {name}: not a URL that Apprise can use", name=name)
