"""The abilities of a provider that has subscriptions: billing them, and cancelling them."""

from abc import ABC, abstractmethod

from dateutil.relativedelta import relativedelta

from services.domain.objects import Snapshot
from services.providers.api import Api
from services.providers.settings import ChargeTerms


class Billing(ABC):
    """What dunning must know about how the provider bills a subscription."""

    @abstractmethod
    def settles_period(self, event_type: str) -> bool:
        """Whether this notification is sent only on a period's final outcome."""

    @abstractmethod
    def is_cancellation(self, status: str | None) -> bool:
        """Whether somebody ended the subscription, rather than it running out or never starting."""

    @abstractmethod
    def is_charge(self, payment: Snapshot) -> bool:
        """False for a payment that only registers a payment method."""

    @abstractmethod
    def cycle(self, subscription: Snapshot) -> relativedelta | None:
        """The length of a period, if it is known."""

    @abstractmethod
    def terms(self, subscription: Snapshot) -> ChargeTerms | None:
        """The configured retries that are known to apply to this subscription."""


class Cancelling(ABC):
    @abstractmethod
    def cancel_subscription(self, api: Api, subscription_id: str) -> None:
        """Makes one call and never retries. After CouldNotCheck, an inquiry tells the result."""
