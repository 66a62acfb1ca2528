"""Delivers notifications, and retries them by each provider's own rule."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Protocol

import httpx

from services.domain.clock import Clock, ManualClock

Send = Callable[[str, dict[str, str], bytes], httpx.Response]
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


class Notifier(Protocol):
    """What the courier needs from a provider: how it signs, judges an answer and retries."""

    @property
    def retry_waits(self) -> Sequence[timedelta]: ...

    def headers_for(self, body: bytes) -> dict[str, str]: ...

    def accepts(self, answer: httpx.Response) -> bool: ...


@dataclass(frozen=True)
class Attempt:
    at: datetime
    accepted: bool
    status: int | None  # None: the endpoint was not reached, or did not answer
    answer: str


@dataclass(eq=False)
class Notification:
    """The provider's record of one delivery. Its URL and body never change."""

    sender: Notifier = field(repr=False)
    event: str
    object_id: str
    url: str
    body: bytes = field(repr=False)
    triggered_at: datetime
    next_attempt_at: datetime | None
    lost: bool = False  # while set, every attempt fails before it reaches the endpoint
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def delivered(self) -> bool:
        return any(attempt.accepted for attempt in self.attempts)

    @property
    def finally_failed(self) -> bool:
        return not self.delivered and self.next_attempt_at is None


@cache
def _client() -> httpx.Client:
    return httpx.Client(timeout=httpx.Timeout(15, connect=3), trust_env=False)


def send_on_loopback(url: str, headers: dict[str, str], body: bytes) -> httpx.Response:
    if httpx.URL(url).host not in LOOPBACK_HOSTS:
        raise ValueError(f"The sandbox delivers on loopback only, not to {url}")
    return _client().post(url, headers=headers, content=body)


class Courier:
    """The queue of notifications. Nothing is sent until `deliver_due` or `run_until` is called."""

    def __init__(self, clock: Clock, send: Send = send_on_loopback) -> None:
        self.clock = clock
        self.send = send
        self.notifications: list[Notification] = []
        self._waiting: list[Notification] = []
        # The lists have their own lock so that queueing never waits for a delivery. The endpoint
        # may be calling the sandbox at that moment, which would deadlock.
        self._lists = threading.Lock()
        self._sending = threading.RLock()

    def queue(
        self, sender: Notifier, event: str, object_id: str, url: str, body: bytes, *, lose: bool
    ) -> Notification:
        now = self.clock()
        notification = Notification(sender, event, object_id, url, body, now, now, lose)
        with self._lists:
            self.notifications.append(notification)
            self._waiting.append(notification)
        return notification

    def about(self, object_id: str) -> list[Notification]:
        return [record for record in self.notifications if record.object_id == object_id]

    def next_due(self) -> datetime | None:
        return min((when for when, _ in self._schedule()), default=None)

    def due(self) -> list[Notification]:
        """Returns the notifications that are due, oldest first. To reorder them, call `resend`."""
        now = self.clock()
        return [record for when, record in self._schedule() if when <= now]

    def deliver_due(self) -> list[Notification]:
        """Make one attempt for every record that is due, and return those records."""
        with self._sending:
            due = self.due()
            for notification in due:
                self.resend(notification)
            return due

    def run_until(self, clock: ManualClock, end: datetime | None = None) -> None:
        """Move the clock from attempt to attempt, up to `end` or until nothing waits."""
        while (due := self.next_due()) and (end is None or due <= end):
            clock.now = max(clock.now, due)
            self.deliver_due()
        if end:
            clock.now = max(clock.now, end)

    def resend(self, notification: Notification) -> Attempt:
        """Makes an attempt now, even if it was delivered. It counts towards the retry limit."""
        with self._sending:
            attempt = self.duplicate(notification)
            notification.attempts.append(attempt)
            waits = notification.sender.retry_waits[len(notification.attempts) - 1 :]
            over = notification.delivered or not waits
            notification.next_attempt_at = None if over else attempt.at + waits[0]
            return attempt

    def duplicate(self, notification: Notification) -> Attempt:
        """Send a copy of which the provider keeps no record."""
        now, sender, body = self.clock(), notification.sender, notification.body
        if notification.lost:
            return Attempt(now, False, None, "connect timed out")
        try:
            answer = self.send(notification.url, sender.headers_for(body), body)
        except httpx.TransportError as error:
            timed_out = isinstance(error, httpx.TimeoutException)
            return Attempt(now, False, None, "timed out" if timed_out else "connection failed")
        return Attempt(now, sender.accepts(answer), answer.status_code, answer.text[:200])

    def _schedule(self) -> list[tuple[datetime, Notification]]:
        with self._lists:
            schedule = [(when, each) for each in self._waiting if (when := each.next_attempt_at)]
            self._waiting = [notification for _, notification in schedule]
        return schedule
