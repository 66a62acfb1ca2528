"""Ending a subscription, for providers that have subscriptions."""

from abc import ABC, abstractmethod

from services.providers.api import Api


class Cancelling(ABC):
    @abstractmethod
    def cancel_subscription(self, api: Api, subscription_id: str) -> None:
        """One call, never repeated here. After CouldNotCheck, only an inquiry tells the result."""
