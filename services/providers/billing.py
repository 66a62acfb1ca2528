"""What a provider with subscriptions knows about how it bills them."""

from abc import ABC, abstractmethod

from dateutil.relativedelta import relativedelta

from services.domain.objects import Snapshot
from services.providers.base import Provider
from services.providers.settings import ChargeTerms


class Billing(ABC):
    def __init__(self, provider: Provider) -> None:
        self.settings = provider.settings

    @abstractmethod
    def settles_period(self, event_type: str) -> bool:
        """Whether this notification is sent only on a period's final outcome."""

    @abstractmethod
    def is_cancellation(self, status: str | None) -> bool:
        """Somebody ended it, as opposed to its running out or never starting."""

    @abstractmethod
    def is_charge(self, payment: Snapshot) -> bool:
        """False for a payment that only registers a payment method."""

    @abstractmethod
    def cycle(self, subscription: Snapshot) -> relativedelta | None:
        """The length of a period, if it is known."""

    @abstractmethod
    def terms(self, subscription: Snapshot) -> ChargeTerms | None:
        """The configured retries that are known to apply to this subscription."""
