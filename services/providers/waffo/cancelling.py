"""Waffo's call that cancels a subscription."""

from typing import TYPE_CHECKING

from services.domain.errors import InputError
from services.providers.api import Api
from services.providers.cancelling import Cancelling
from services.providers.waffo.client import Client, wire_time

if TYPE_CHECKING:
    from services.providers.waffo.provider import Waffo


class WaffoCancelling(Cancelling):
    def __init__(self, account: "Waffo") -> None:
        self._account = account

    def cancel_subscription(self, api: Api, subscription_id: str) -> None:
        request: dict[str, object] = {
            "subscriptionId": subscription_id,
            "merchantId": self._account.merchant,
            "requestedAt": wire_time(api.clock()),
        }
        client = Client(api, self._account.settings, self._account.keys)
        _, data = client.call("/subscription/cancel", request)
        if data is None:
            raise InputError("the provider has no subscription {id}", id=subscription_id)
