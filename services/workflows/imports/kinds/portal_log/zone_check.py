"""Warns when a delivery log seems to have been read in the wrong time zone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone, tzinfo

from sqlalchemy import select

from services.core.desk import Desk
from services.domain.delivery_log import LogRecord
from services.domain.text import Message, msg
from services.store.facts.filters import receipt_counts
from services.store.rows import chunks, finder
from services.store.tables.facts import events, receipts

# Time zones differ from each other by multiples of this.
_STEP = timedelta(minutes=15)
_WIDEST = timedelta(hours=26)
# This allows for a log that shows only whole minutes, and for a quick retry.
_SLACK = timedelta(minutes=3)

_arrivals_of = finder(
    select(events.c.object_id, events.c.type, receipts.c.received_at, events.c.changed_at)
    .join_from(events, receipts, receipts.c.event_id == events.c.id)
    .where(receipt_counts()),
    events.c.object_id,
)


class ZoneCheck:
    """Compares the times in a log with our own receipts of the same notifications."""

    def __init__(self, desk: Desk, account: str) -> None:
        self._desk, self._account = desk, account
        self._compared = 0
        self._rows_by_offset = Counter[timedelta]()
        self._latest: datetime | None = None

    def watch(self, records: Iterable[LogRecord]) -> Iterator[LogRecord]:
        for chunk in chunks(records, 1000):
            arrivals: dict[tuple[str, str], list[datetime]] = defaultdict(list)
            with self._desk.db.read() as connection:
                found = _arrivals_of(connection, self._account, {row.object_id for row in chunk})
            for object_id, event_type, *times in found:
                # The time in the body counts too, because a retry delays only the receipt.
                arrivals[object_id, event_type] += filter(None, times)
            for row in chunk:
                self._note(row, arrivals[row.object_id, row.event_type])
            yield from chunk

    def warning(self, zone: tzinfo) -> Message | None:
        """Warns if most rows share one offset. A single early row may only have been retried."""
        if not (self._rows_by_offset and self._latest):
            return None
        offset, rows = max(self._rows_by_offset.items(), key=lambda item: (item[1], not item[0]))
        if not offset or rows * 2 <= self._compared or (rows == 1 and offset < timedelta()):
            return None
        meant = (self._latest.astimezone(zone).utcoffset() or timedelta()) + offset
        if abs(meant) > timedelta(hours=14):
            return None
        return msg(
            "The log's times are {gap} hours off our receipts in {rows} of {total} rows "
            "compared. They seem to be in {zone}: give that as the time zone "
            "(on the command line, --timezone {zone}).",
            gap=f"{offset / timedelta(hours=1):+g}",
            rows=f"{rows:,}",
            total=f"{self._compared:,}",
            zone=timezone(meant),
        )

    def _note(self, row: LogRecord, arrivals: list[datetime]) -> None:
        if not (arrivals and row.succeeded):
            return
        self._compared += 1
        self._latest = row.triggered_at
        gaps = (row.triggered_at - received_at for received_at in arrivals)
        rounded = ((gap, round(gap / _STEP) * _STEP) for gap in gaps if abs(gap) <= _WIDEST)
        self._rows_by_offset.update({step for gap, step in rounded if abs(gap - step) <= _SLACK})
