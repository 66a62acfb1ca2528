"""The demo's time: moved by hand through its history, then running, and movable still."""

from datetime import datetime, timedelta

from services.domain.clock import system_clock


class DemoClock:
    def __init__(self, start: datetime) -> None:
        self._stopped_at: datetime | None = start
        self._ahead = timedelta(0)

    def __call__(self) -> datetime:
        return self._stopped_at or system_clock() + self._ahead

    def move_to(self, time: datetime) -> None:
        """Never backwards."""
        if self._stopped_at:
            self._stopped_at = max(self._stopped_at, time)
        else:
            self._ahead += max(timedelta(0), time - self())

    def run(self) -> None:
        self._stopped_at = None
