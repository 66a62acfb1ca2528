"""A seeded stream of a 6MM account's business: transfers and liquidation warnings."""

import random
from datetime import datetime
from decimal import Decimal

from benchmarks.merchant import AGENT_CODE
from benchmarks.traffic import Business
from services.demo.sandbox import SixmmSandbox
from services.demo.sandbox.provider import Sending
from services.demo.sandbox.wire import Json, encode
from services.domain.clock import ManualClock
from services.domain.orders import OrderRecord

WARNING_SHARE = 0.4


class Funds(SixmmSandbox):
    """A 6MM stand-in that returns its notifications unsigned, and keeps none."""

    def __init__(self, start: datetime) -> None:
        self._time = ManualClock(start)
        super().__init__(self._time, AGENT_CODE)
        self._choices = random.Random(0)
        self._business = Business()

    def until(self, end: datetime, events: int) -> Business:
        """Returns `events` notifications, spread evenly up to `end`, and their orders."""
        self._business = Business()
        self.transfers.clear()
        self.warnings.clear()
        for left in range(events, 0, -1):
            self._time.advance((end - self.clock()) / left)
            if self._choices.random() < WARNING_SHARE:
                self.warn_of_liquidation(severity=self._choices.choice(["NORMAL", "HIGH"]))
            else:
                self._transfer()
        return self._business

    def _queue(self, event: str, object_id: str, body: Json, sending: Sending) -> None:
        self._business.notifications.append((self.clock(), encode(body)))

    def _transfer(self) -> None:
        amount = Decimal(self._choices.randrange(1, 10**9)).scaleb(-6)
        made = self.create_transfer(amount, direction=self._choices.choice(["IN", "OUT"]))
        record = OrderRecord(made.order_no, "paid", amount, made.currency, made.created_at)
        record.direction = made.direction
        self._business.orders.append(record)
