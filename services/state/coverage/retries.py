"""Works out which notifications the provider's retries cannot have brought through. No I/O."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import accumulate

from services.domain.retry_schedule import RetrySchedule
from services.domain.spans import Span


def never_through(blocked: Iterable[Span], schedule: RetrySchedule) -> list[Span]:
    """The sending times for which the first attempt and every retry fell in blocked spans."""
    blocked = unheard = _merged(blocked)
    for delay in accumulate(schedule.waits):
        unheard = _common(unheard, _earlier(blocked, delay))
    return unheard


def not_yet_through(blocked: Iterable[Span], schedule: RetrySchedule, now: datetime) -> list[Span]:
    """The times at which a notification's every attempt was blocked, or may still be to come."""
    blocked = unheard = _merged(blocked)
    for delay in accumulate(schedule.waits):
        # The schedule's waits are minimums. Its horizon says how much longer they may be.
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
    """The intersection of two lists of spans. Each must be sorted and have no overlaps."""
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
