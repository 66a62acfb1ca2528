"""A retry schedule: how long a provider keeps trying to deliver a notification.

Each provider gives its own in `Webhooks.retry_schedule`.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True)
class RetrySchedule:
    # After this long, a delivery counts as finally failed. It allows for the provider's backlog.
    horizon: timedelta
    max_attempts: int | None = None
    # The least wait after each failed attempt; empty where the provider publishes none.
    waits: tuple[timedelta, ...] = ()

    def is_spent(self, attempts: int) -> bool:
        return self.max_attempts is not None and attempts >= self.max_attempts

    def next_attempt(self, attempts: int, last_at: datetime) -> datetime | None:
        """The earliest time of the next attempt, after at least `attempts` failed ones."""
        return last_at + self.waits[attempts - 1] if 0 < attempts <= len(self.waits) else None
