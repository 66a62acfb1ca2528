"""When to ask a provider again."""

from datetime import datetime, timedelta

# Long enough for an ordinary notification to arrive first.
FIRST_WAIT = timedelta(minutes=2)
RECHECK_SETTLED_AFTER = timedelta(hours=1)
LONGEST_WAIT = timedelta(hours=24)
# Older matters are asked about only when a person checks.
FOLLOWED_FOR = timedelta(days=30)


def widening(since: datetime, asked_at: datetime, longest: timedelta = LONGEST_WAIT) -> datetime:
    """Each wait is half the time gone by, from a minute up to `longest`."""
    return asked_at + min(max((asked_at - since) / 2, timedelta(minutes=1)), longest)


def while_followed(since: datetime, asked_at: datetime) -> datetime | None:
    return widening(since, asked_at) if asked_at - since < FOLLOWED_FOR else None
