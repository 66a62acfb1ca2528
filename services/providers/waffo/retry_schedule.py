"""When Waffo sends a notification again after a failed attempt."""

from datetime import timedelta

from services.domain.retry_schedule import RetrySchedule

SCHEDULE = RetrySchedule(
    horizon=timedelta(hours=24),
    max_attempts=8,
    waits=tuple(timedelta(minutes=minutes) for minutes in (0.5, 1, 4, 30, 240, 480, 480)),
)
