"""Alerts about a stopped receiver or worker, which watch each other, and an unwritable store."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from threading import Event

from sqlalchemy import select

from services.admin.alerts.channels import Channel
from services.admin.alerts.wording import Alert, compose
from services.core.desk import Desk
from services.domain.errors import StoreUnavailable
from services.domain.text import msg
from services.state.outbox import raise_alert
from services.store.continuity.uptime import MAX_GAP, RECEIVER, WORKER, last_seen
from services.store.database import LOCK_WAIT_SECONDS
from services.store.setup import commit_a_write
from services.store.tables.alerts import alerts

# This is long enough that a restart or an upgrade raises no alert.
STOPPED_AFTER = timedelta(minutes=5)

_MESSAGES = {
    WORKER: msg("The worker has stalled: notifications are stored, but nothing follows from them"),
    RECEIVER: msg("The receiver is down: providers cannot deliver notifications"),
}

CHECK_STORE_EVERY = timedelta(minutes=1)

_STORE_MESSAGE = msg("The store cannot be written: every notification is being refused")


class Watchdog:
    def __init__(self, desk: Desk, part: str) -> None:
        self._desk, self._part = desk, part
        self._started_at = self._looked_at = desk.clock()

    def turn(self, _stop: Event) -> bool:
        desk, now = self._desk, self._desk.clock()
        if self._part == RECEIVER and not desk.settings.needs_receiver:
            return False
        if now < self._looked_at:
            # The clock was set back. Wait for the other process to correct its last heartbeat.
            self._started_at = now
        self._looked_at = now
        # When both start together, the other process needs time to write its first heartbeat.
        if now - self._started_at < MAX_GAP:
            return False
        with desk.db.read() as connection:
            seen_at = last_seen(connection, self._part)
            if now - (seen_at or self._started_at) < STOPPED_AFTER:
                return False
            key = f"stopped {self._part} {seen_at}"
            if connection.scalar(select(alerts.c.key).filter_by(account="", key=key)):
                return False
        with desk.db.write() as connection:
            raise_alert(connection, "", key, _MESSAGES[self._part], {"page": "status"}, now)
        return True


class StoreWatch:
    """Sends its alert directly, because the queue of alerts is in the store that is failing."""

    def __init__(self, desk: Desk, channels: Sequence[Channel]) -> None:
        self._desk, self._channels = desk, channels
        self._looked_at: datetime | None = None
        self._failing_since: datetime | None = None
        self._not_alerted = list(channels)

    def turn(self, _stop: Event) -> bool:
        now = self._desk.clock()
        if self._looked_at and abs(now - self._looked_at) < CHECK_STORE_EVERY:
            return False
        self._looked_at = now
        try:
            commit_a_write(self._desk.db, LOCK_WAIT_SECONDS)
        except StoreUnavailable:
            self._failing_since = min(self._failing_since or now, now)
            if now - self._failing_since >= STOPPED_AFTER:
                self._alert()
        else:
            self._failing_since, self._not_alerted = None, list(self._channels)
        return False

    def _alert(self) -> None:
        alert = Alert("", "store", _STORE_MESSAGE, {"page": "status"})
        title, body = compose([alert], self._desk.settings.dashboard)
        self._not_alerted = [
            channel for channel in self._not_alerted if not channel.send(title, body)
        ]
