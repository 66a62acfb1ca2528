"""What paydesk needs from a shop platform."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from typing import ClassVar

import httpx

from services.domain.orders import OrderRecord
from services.providers.settings import ApiUrl, Section


class ShopSettings(Section):
    platform: str
    account: str
    url: ApiUrl


class Shop(ABC):
    """Every method raises CouldNotCheck when the shop gives no usable answer."""

    settings_type: ClassVar[type[ShopSettings]]
    settings: ShopSettings

    @abstractmethod
    def __init__(self, settings: ShopSettings, client: httpx.Client) -> None: ...

    @abstractmethod
    def changed_orders(self, since: datetime | None) -> Iterator[OrderRecord]:
        """Every order changed since then (all, for None), in any status; some may repeat."""

    @abstractmethod
    def read_order(self, order_id: str) -> list[OrderRecord]:
        """The order's records as they are now; empty if the shop has no such order."""

    @abstractmethod
    def mark_paid(self, order_id: str, transaction_id: str, note: str) -> None:
        """Set the order paid and add a private note. Safe to repeat with the same note."""
