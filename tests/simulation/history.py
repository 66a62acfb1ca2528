"""Records the truth: every state that an order or object has had at the stand-ins."""

import json
from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from tests.simulation.stripe_records import StripeRecords


class State(NamedTuple):
    status: str
    amount: Decimal
    currency: str
    # Only an order has these two.
    refunded: Decimal = Decimal(0)
    paid_at: datetime | None = None
    since: datetime | None = None


class History:
    """A state's "place" is its index in `states`. Place 0 is the time before the thing existed."""

    def __init__(self, world):
        self.world = world
        self.states = defaultdict(lambda: [None])
        # For each notification, this has the place of the state that it reports.
        self.told = {}
        # By the id of each of Stripe's events, its notification.
        self.events = {}
        self.stripe = StripeRecords(world.stripe.books)
        self.has_stripe = "cards" in world.desk.accounts
        self._queue, world.courier.queue = world.courier.queue, self._note_notification

    @property
    def orders(self):
        return {order.number: order for order in self.world.woo.orders.values()}

    @property
    def objects(self):
        """Returns the providers' objects, by the name of their listing and then by id."""
        books, stripe = self.world.waffo.books, self.stripe.by_listing
        return {
            "payments": books.payments | stripe["payments"],
            "refunds": books.refunds | stripe["refunds"],
            "subscriptions": books.subscriptions,
            "chargebacks": books.chargebacks | stripe["chargebacks"],
            "transfers": {each.order_no: each for each in self.world.sixmm.transfers.values()},
        }

    def update(self):
        for number, order in self.orders.items():
            refunded = sum((refund.amount for refund in order.refunds), Decimal(0))
            state = State(order.status, order.total, order.currency, refunded, order.paid_at)
            self._add(number, state)
        for records in self.objects.values():
            for id_, record in records.items():
                currency = getattr(record, "payment", record).currency
                self._add(id_, State(record.status, Decimal(record.amount), currency))

    def latest(self, id_):
        return len(self.states[id_]) - 1

    def place_at(self, id_, time):
        return sum(state.since <= time for state in self.states[id_][1:])

    def place_of(self, id_, words):
        """Returns the place of the newest state whose status is in `words`, or else 0."""
        states = list(enumerate(self.states[id_]))[1:]
        return max((place for place, state in states if state.status in words), default=0)

    def payments_of(self, order):
        """Oldest first."""
        payments = [p for p in self.objects["payments"].values() if p.order_id == order.number]
        return sorted(payments, key=lambda payment: payment.created_at)

    def paid_at(self, payment):
        return self.states[payment.id][-1].since

    def is_checked(self, order):
        """Whether one of the shop's accounts takes the order's payment method."""
        return order.payment_method in ({"waffo", "stripe"} if self.has_stripe else {"waffo"})

    def disputes_of(self, payment):
        cases = self.objects["chargebacks"].values()
        return [case for case in cases if case.payment is payment]

    def objects_of(self, order):
        return [
            each
            for payment in self.payments_of(order)
            for each in (payment, *payment.refunds, *self.disputes_of(payment))
        ]

    def _add(self, id_, state):
        last = self.states[id_][-1]
        if last is None or last._replace(since=None) != state:
            self.states[id_].append(state._replace(since=self.world.clock()))

    def _note_notification(self, sender, event, id_, url, body, **options):
        self.update()
        notification = self._queue(sender, event, self.stripe.subject_of(id_), url, body, **options)
        self.told[notification] = self.latest(notification.object_id)
        if sender is self.world.stripe:
            self.events[json.loads(body)["id"]] = notification
        return notification


def names(booked, record):
    """Whether the shop's order or refund has a reference to the provider's record."""
    return any(value == record.request_id for _, value in booked.meta)
