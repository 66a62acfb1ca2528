"""Reporting a store that takes no commits. Every other alert waits in the store."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from threading import Event

from services.admin.alerts.channels import Channel
from services.admin.alerts.watchdog import STOPPED_AFTER
from services.admin.alerts.wording import Alert, compose
from services.core.desk import Desk
from services.domain.errors import StoreUnavailable
from services.domain.text import msg
from services.store.database import LOCK_WAIT_SECONDS
from services.store.setup import commit_a_write

EVERY = timedelta(minutes=1)

_MESSAGE = msg("The store cannot be written: every notification is being refused")


class StoreWatch:
    def __init__(self, desk: Desk, channels: Sequence[Channel]) -> None:
        self._desk, self._channels = desk, channels
        self._looked_at: datetime | None = None
        self._failing_since: datetime | None = None
        self._untold = list(channels)

    def turn(self, _stop: Event) -> bool:
        now = self._desk.clock()
        if self._looked_at and abs(now - self._looked_at) < EVERY:
            return False
        self._looked_at = now
        try:
            commit_a_write(self._desk.db, LOCK_WAIT_SECONDS)
        except StoreUnavailable:
            self._failing_since = min(self._failing_since or now, now)
            if now - self._failing_since >= STOPPED_AFTER:
                self._tell()
        else:
            self._failing_since, self._untold = None, list(self._channels)
        return False

    def _tell(self) -> None:
        alert = Alert("", "store", _MESSAGE, {"page": "status"})
        title, body = compose([alert], self._desk.settings.dashboard)
        self._untold = [channel for channel in self._untold if not channel.send(title, body)]
