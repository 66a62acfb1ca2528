"""What a provider's rules for sending notifications mean for whoever must fix a delivery."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from services.domain.objects import Snapshot
from services.domain.text import Message
from services.providers.base import Provider


@dataclass(frozen=True)
class ResendRules:
    batch_size: int
    # How long the provider keeps a record that can be resent.
    kept_days: int
    how: Message
    warning: Message
    greyed_out: Message
    missing: Message


class Notifying(ABC):
    # None if the provider offers no way to resend.
    resend: ResendRules | None = None
    key_fix: Message
    right_answer: Message

    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    @abstractmethod
    def family(self, snapshot: Snapshot) -> str | None:
        """The entry of `notified` whose URL gets this object's notifications, if there is one."""

    @abstractmethod
    def where_url_is_set(self, family: str | None) -> Message: ...
