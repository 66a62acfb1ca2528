"""When each receiver and worker was up and could commit."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, func, select

from services.store.tables.work import uptime

RECEIVER = "receiver"
WORKER = "worker"
BEAT_EVERY = timedelta(seconds=10)
# A part that is silent for longer than this was down.
MAX_GAP = timedelta(seconds=60)
# A stored time that is further ahead than this came from a clock that was wrong.
MAX_AHEAD = timedelta(minutes=2)

_LAST_SEEN = select(func.max(uptime.c.seen_at)).where(uptime.c.part == bindparam("part"))


def last_seen(connection: Connection, part: str) -> datetime | None:
    seen_at: datetime | None = connection.scalar(_LAST_SEEN, {"part": part})
    return seen_at


def is_up(seen_at: datetime | None, now: datetime) -> bool:
    return seen_at is not None and -MAX_AHEAD <= now - seen_at <= MAX_GAP
