"""Heartbeats: when each receiver and worker was up and could commit."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from services.store.rows import new_id, upsert
from services.store.tables.work import uptime

RECEIVER = "receiver"
WORKER = "worker"
BEAT_EVERY = timedelta(seconds=10)
# A part that is silent for longer than this was down.
MAX_GAP = timedelta(seconds=60)


class Heartbeat:
    def __init__(self, part: str) -> None:
        self._part = part
        self._id = new_id()

    def beat(self, connection: Connection, now: datetime) -> None:
        stretch = connection.execute(select(uptime).where(uptime.c.id == self._id)).first()
        if stretch and now - stretch.seen_at > MAX_GAP:
            self._id, stretch = new_id(), None
        started_at = stretch.started_at if stretch else now
        row = {"id": self._id, "part": self._part, "started_at": started_at, "seen_at": now}
        upsert(connection, uptime, [row])


def last_seen(connection: Connection, part: str) -> datetime | None:
    seen_at: datetime | None = connection.scalar(
        select(func.max(uptime.c.seen_at)).where(uptime.c.part == part)
    )
    return seen_at


def is_up(seen_at: datetime | None, now: datetime) -> bool:
    return seen_at is not None and now - seen_at <= MAX_GAP
