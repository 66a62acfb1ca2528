"""Correcting the times of facts that were recorded while the clock was ahead.

Facts cannot be changed, but the store numbers them as they come. A fact that is dated well
after one with a higher number is read as having come just before that one.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Protocol

# A fact is recorded a little after its time, and machines' clocks differ a little.
TOLERANCE = timedelta(minutes=1)


class Received(Protocol):
    received_at: datetime
    last_received_at: datetime
    # The numbers of its first and last receipts. None for a receipt that kept an older time.
    first_receipt: int | None
    last_receipt: int | None


class Answered(Protocol):
    asked_at: datetime
    observed_at: datetime
    number: int
    # The store's newest receipt when it was recorded. None where that is not known.
    after_receipt: int | None


class Recorded(Protocol):
    id: int
    as_of: datetime
    # A sync's record is as of the time at which the sync began, and a file's as of its export.
    recorded_at: datetime

    @property
    def is_file(self) -> bool: ...


# A fact, with the names of the fields that hold when it began and ended.
_TimedFact = tuple[object, str, str]


def mend_times(events: Iterable[Received], answers: Iterable[Answered]) -> bool:
    """Changes one object's facts in place. Returns whether any time was wrong."""
    numbered: list[tuple[tuple[int, int], _TimedFact]] = [
        ((answer.after_receipt, answer.number), (answer, "asked_at", "observed_at"))
        for answer in answers
        if answer.after_receipt is not None
    ]
    for event in events:
        if event.first_receipt is not None:
            numbered.append(((event.first_receipt, -1), (event, "received_at", "received_at")))
        if event.last_receipt is not None:
            last = (event, "last_received_at", "last_received_at")
            numbered.append(((event.last_receipt, 0), last))
    numbered.sort(key=lambda pair: pair[0])
    return _mend([entry for _, entry in numbered])


def mend_order_times(records: Iterable[Recorded]) -> None:
    """Changes one order's records in place, except a file's, which are corrected together."""
    recorded_at = as_of = datetime.max.replace(tzinfo=UTC) - TOLERANCE
    for record in sorted(records, key=lambda record: record.id, reverse=True):
        if not record.is_file and record.as_of > recorded_at + TOLERANCE:
            record.as_of = as_of - timedelta.resolution
        recorded_at = min(recorded_at, record.recorded_at)
        as_of = min(as_of, record.recorded_at if record.is_file else record.as_of)


def _mend(in_order: list[_TimedFact]) -> bool:
    mended = False
    later: tuple[datetime, datetime] | None = None
    for fact, began, ended in reversed(in_order):
        if later and getattr(fact, began) > later[1] + TOLERANCE:
            mended = True
            for name in (began, ended):
                setattr(fact, name, later[0] - timedelta.resolution)
        times = getattr(fact, began), getattr(fact, ended)
        later = (min(later[0], times[0]), min(later[1], times[1])) if later else times
    return mended
