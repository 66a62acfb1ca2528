"""The base class of the stand-ins that send notifications."""

import random
from abc import abstractmethod
from collections.abc import Sequence
from datetime import timedelta
from typing import TypedDict

import httpx

from services.demo.sandbox.courier import Courier, Notification
from services.demo.sandbox.stand_in import StandIn
from services.demo.sandbox.wire import Json, encode
from services.domain.clock import Clock


class Sending(TypedDict, total=False):
    """Options for the notifications that a change causes."""

    notify: bool  # False: as with no URL, nothing is sent and no record is kept
    lose: bool  # True: every attempt fails before it reaches the endpoint


class ProviderStandIn(StandIn):
    retry_waits: Sequence[timedelta]

    def __init__(
        self, clock: Clock, courier: Courier | None, notify_url: str | None, seed: str
    ) -> None:
        super().__init__()
        self.clock = clock
        self.courier = courier or Courier(clock)
        self.notify_url = notify_url
        self._random = random.Random(seed)

    @abstractmethod
    def headers_for(self, body: bytes) -> dict[str, str]: ...

    @abstractmethod
    def accepts(self, answer: httpx.Response) -> bool: ...

    def signed(self, body: bytes | Json) -> tuple[dict[str, str], bytes]:
        """Returns the headers and bytes of a validly signed notification, without queueing it."""
        raw = body if isinstance(body, bytes) else encode(body)
        return self.headers_for(raw), raw

    @property
    def notifications(self) -> list[Notification]:
        return [record for record in self.courier.notifications if record.sender is self]

    def _queue(self, event: str, object_id: str, body: Json, sending: Sending) -> None:
        if unknown := sending.keys() - Sending.__optional_keys__:
            raise TypeError(f"Unexpected arguments: {sorted(unknown)}")
        if self.notify_url and sending.get("notify", True):
            lose = sending.get("lose", False)
            self.courier.queue(self, event, object_id, self.notify_url, encode(body), lose=lose)

    def _digits(self, count: int) -> str:
        return str(self._random.randrange(10 ** (count - 1), 10**count))
