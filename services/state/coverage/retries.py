"""Which notifications the provider's retries have not brought past the gaps. No I/O."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import accumulate

from services.domain.retry_schedule import RetrySchedule

Span = tuple[datetime, datetime]


def never_through(blocked: Iterable[Span], schedule: RetrySchedule) -> list[Span]:
    """The times of sending for which every attempt fell in a blocked span."""
    blocked = unheard = _merged(blocked)
    for delay in accumulate(schedule.waits):
        unheard = _common(unheard, _earlier(blocked, delay))
    return unheard


def not_yet_through(blocked: Iterable[Span], schedule: RetrySchedule, now: datetime) -> list[Span]:
    """The times of sending for which every attempt was blocked, or may still be to come."""
    blocked = unheard = _merged(blocked)
    for delay in accumulate(schedule.waits):
        # Each wait is a minimum. The horizon says how much longer they may be.
        longest = delay * (schedule.horizon / sum(schedule.waits, timedelta()))
        unheard = _common(unheard, _merged([*_earlier(blocked, delay), (now - longest, now)]))
    return unheard


def _earlier(spans: list[Span], by: timedelta) -> list[Span]:
    return [(start - by, end - by) for start, end in spans]


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _common(first: list[Span], second: list[Span]) -> list[Span]:
    """Each list is in order and has no overlaps."""
    common, i, j = [], 0, 0
    while i < len(first) and j < len(second):
        start, end = max(first[i][0], second[j][0]), min(first[i][1], second[j][1])
        if start < end:
            common.append((start, end))
        if first[i][1] < second[j][1]:
            i += 1
        else:
            j += 1
    return common
