"""Alerts about a stopped receiver or worker, which watch each other, and an unwritable store."""

from datetime import timedelta
from threading import Event

from sqlalchemy import select

from services.core.desk import Desk
from services.domain.text import msg
from services.state.outbox import raise_alert
from services.store.continuity.uptime import MAX_GAP, RECEIVER, WORKER, last_seen
from services.store.tables.alerts import alerts

# This is long enough that a restart or an upgrade raises no alert.
STOPPED_AFTER = timedelta(minutes=5)

_MESSAGES = {
    WORKER: msg("The worker has stalled: notifications are stored, but nothing follows from them"),
    RECEIVER: msg("The receiver is down: providers cannot deliver notifications"),
}


class Watchdog:
    def __init__(self, desk: Desk, part: str) -> None:
        self._desk, self._part = desk, part
        self._started_at = self._looked_at = desk.clock()

    def turn(self, _stop: Event) -> bool:
        desk, now = self._desk, self._desk.clock()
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
