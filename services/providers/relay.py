"""Passing a notification on to the shop's handler as the provider itself would send it."""

from abc import ABC, abstractmethod
from datetime import datetime

from services.domain.text import Message
from services.providers.api import Response
from services.providers.base import Headers


class Relay(ABC):
    @abstractmethod
    def headers(self, original: Headers, body: bytes, now: datetime) -> dict[str, str]:
        """Those that sign one attempt. `original` has the signature that the body came with."""

    @abstractmethod
    def objection(self, answer: Response) -> Message | None:
        """Why the provider would count this 2xx answer as a failure, if it would."""

    @abstractmethod
    def is_usually_handled(self, event_type: str) -> bool:
        """False where a handler built on the provider's SDK refuses the type for good."""
