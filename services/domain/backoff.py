"""When to ask a provider again."""

from datetime import datetime, timedelta

# The first inquiry waits this long, so that an ordinary notification can arrive first.
FIRST_WAIT = timedelta(minutes=2)
RECHECK_SETTLED_AFTER = timedelta(hours=1)
LONGEST_WAIT = timedelta(hours=24)
# Older matters are asked about only when a person checks.
FOLLOWED_FOR = timedelta(days=30)


def widening(since: datetime, asked_at: datetime, longest: timedelta = LONGEST_WAIT) -> datetime:
    """The time of the next inquiry. The wait is half the time gone by, within limits."""
    return asked_at + min(max((asked_at - since) / 2, timedelta(minutes=1)), longest)


def while_followed(since: datetime, asked_at: datetime) -> datetime | None:
    """The time of the next inquiry, or None once the matter is too old to follow."""
    return widening(since, asked_at) if asked_at - since < FOLLOWED_FOR else None
