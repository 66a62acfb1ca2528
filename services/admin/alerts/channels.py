"""Sending alerts. Each channel has its own queue, so a broken one repeats nothing on the rest.

A service may refuse one message and take the next. So new alerts never wait for, or travel with,
those that were not taken, and each failed retry of those halves the next.
"""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from threading import Event

from sqlalchemy import ColumnElement, Connection, and_, select, text, true, tuple_

from services.admin.alerts.cases import WORTH_SENDING_FOR
from services.admin.alerts.notify import apprise_for, notify
from services.admin.alerts.wording import Alert, compose
from services.core.desk import Desk
from services.domain.errors import InputError
from services.store.rows import columns_for, delete, insert_new, upsert
from services.store.tables.alerts import alert_channels, alerts, unsent_alerts

# Alerts that are raised during this pause go out together in one message.
QUIET_AFTER_SENDING = timedelta(seconds=30)
DEADLINE_SECONDS = 60
LEASE = timedelta(minutes=2)
LONGEST_WAIT = timedelta(minutes=30)
ALERTS_PER_MESSAGE = 10_000
_UNTRIED = unsent_alerts.c.tried_at.is_(None)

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
            if not self._is_due(connection, desk.clock()):
                return False
        with desk.db.write() as connection:
            failures = self._lease(connection, desk.clock())
            if failures is None:
                return False
            new = self._unsent(connection, _UNTRIED, ALERTS_PER_MESSAGE)
            batch = new or self._to_retry(connection, failures)
            # The try is recorded as failed first, in case sending this message crashes the process.
            wait = self._note_try(connection, batch, None if new else failures + 1, desk.clock())
        sent = not batch or self.send(*compose(batch, desk.settings.dashboard))
        with desk.db.write() as connection:
            now = desk.clock()
            connection.execute(self._row.values(free_at=now + QUIET_AFTER_SENDING))
            if sent:
                self._note_sent(connection, batch, now, was_retry=not new)
        if not sent:
            logger.error("%s did not take an alert. Trying again in %s.", self.name, wait)
        return True

    def send(self, title: str, body: str) -> bool:
        return notify(self._url, title, body, DEADLINE_SECONDS)

    def _is_due(self, connection: Connection, now: datetime) -> bool:
        row = connection.execute(select(alert_channels).filter_by(id=self.id)).first()
        if row and row.free_at > now:
            return False
        may_retry = row is None or row.retry_at is None or row.retry_at <= now
        return bool(self._unsent(connection, true() if may_retry else _UNTRIED, limit=1))

    def _unsent(
        self, connection: Connection, which: ColumnElement[bool], limit: int
    ) -> list[Alert]:
        """Alerts that were tried longest ago come first, so that every one is tried again."""
        same = and_(*(unsent_alerts.c[name] == alerts.c[name] for name in ("account", "key")))
        query = (
            select(*columns_for(alerts, Alert))
            .join_from(unsent_alerts, alerts, same)
            .where(unsent_alerts.c.channel == self.id, which)
        )
        if limit > 1:
            query = query.order_by(unsent_alerts.c.tried_at, alerts.c.raised_at, alerts.c.key)
        return [Alert(*row) for row in connection.execute(query.limit(limit))]

    def _to_retry(self, connection: Connection, failures: int) -> list[Alert]:
        waiting = self._unsent(connection, ~_UNTRIED, ALERTS_PER_MESSAGE)
        return waiting[: max(1, len(waiting) >> failures)]

    def _lease(self, connection: Connection, now: datetime) -> int | None:
        """Take the channel. Returns its number of failures, or None if another process has it."""
        insert_new(connection, alert_channels, [{"id": self.id, "free_at": now, "failures": 0}])
        taking = self._row.where(alert_channels.c.free_at <= now).values(free_at=now + LEASE)
        failures: int | None = connection.scalar(taking.returning(alert_channels.c.failures))
        return failures

    def _note_try(
        self, connection: Connection, batch: list[Alert], failures: int | None, now: datetime
    ) -> timedelta:
        """`failures` is None for a first try. Returns the wait before the next."""
        upsert(connection, unsent_alerts, [self._key(a) | {"tried_at": now} for a in batch])
        wait = min(QUIET_AFTER_SENDING * (1 << min(failures or 0, 10)), LONGEST_WAIT)
        connection.execute(self._row.values(retry_at=now + wait))
        if failures:
            connection.execute(self._row.values(failures=failures))
        return wait

    def _note_sent(
        self, connection: Connection, sent: list[Alert], now: datetime, *, was_retry: bool
    ) -> None:
        delete(connection, unsent_alerts, [self._key(alert) for alert in sent])
        connection.execute(self._row.values(sent_at=now, retry_at=None))
        if not self._unsent(connection, ~_UNTRIED, limit=1):
            connection.execute(self._row.values(failures=0))
        elif was_retry:
            connection.execute(self._row.values(failures=alert_channels.c.failures // 2))
        else:
            # The channel works, and a stream of new alerts must not keep the retry waiting.
            connection.execute(self._row.values(free_at=now))

    def _key(self, alert: Alert) -> dict[str, object]:
        return {"channel": self.id, "account": alert.account, "key": alert.key}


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
            {"channel": channel.id, "account": alert.account, "key": alert.key}
            for alert in taken
            if alert.raised_at > desk.clock() - WORTH_SENDING_FOR
            for channel in channels
        ]
        insert_new(connection, unsent_alerts, rows)
    return True


def require_usable(name: str, url: str) -> None:
    if apprise_for(url) is None:
        raise InputError("Bad configuration:\n  {name}: not a URL that Apprise can use", name=name)
