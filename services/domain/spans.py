"""Stretches of time, such as those for which a source has everything."""

from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True)
class Spans:
    """Each span includes both its ends."""

    spans: tuple[tuple[datetime, datetime], ...] = ()

    def covers(self, start: datetime, end: datetime | None = None) -> bool:
        reached = self.reach(start)
        return reached is not None and (end or start) <= reached

    def reach(self, start: datetime) -> datetime | None:
        """The end of the unbroken cover that includes `start`, or None if there is none."""
        reached = None
        for span_start, span_end in sorted(self.spans):
            # A day ends one microsecond before the next begins, and that is no gap.
            wanted = start if reached is None else reached + timedelta.resolution
            if span_start <= wanted <= span_end:
                reached = span_end
        return reached
