"""Gives the objects in the Stripe stand-in's books the fields that the judge reads of Waffo's."""

from collections import defaultdict
from datetime import UTC, datetime

from services.demo.sandbox.stripe.amounts import to_major

ACCOUNT = "cards"


class StripeRecords:
    """Each object keeps one record, so that records can be compared by identity."""

    def __init__(self, books):
        self._books, self._records = books, {}

    @property
    def by_listing(self):
        books = self._books
        return {
            "payments": self._all(StripePayment, books.payment_intents),
            "refunds": self._all(StripeRefund, books.refunds),
            "chargebacks": self._all(StripeDispute, books.disputes),
        }

    def of(self, kind, source):
        if source.id not in self._records:
            self._records[source.id] = kind(self, source)
        return self._records[source.id]

    def subject_of(self, id_):
        """A charge is one attempt, so its events are about its PaymentIntent."""
        charge = self._books.charges.by_id.get(id_)
        return charge.intent.id if charge else id_

    def movements(self):
        """The balance's movements as time and net amount, by their row's id and currency."""
        found = defaultdict(list)
        for each in self._books.balance_transactions:
            # The money of a failed refund comes back in a row of its own.
            id_ = each.id if each.type == "refund_failure" else self.subject_of(each.source.id)
            movement = _time(each.created), to_major(each.net, each.currency)
            found[id_, each.currency.upper()].append(movement)
        return found

    def _all(self, kind, sources):
        return {each.id: self.of(kind, each) for each in sources}


class StripeRecord:
    subscription = first_cycle = None

    def __init__(self, records, source):
        self._records, self._source = records, source
        self.id = self.request_id = source.id
        self.created_at = _time(source.created)

    @property
    def status(self):
        return self._source.status


class StripePayment(StripeRecord):
    def __init__(self, records, intent):
        super().__init__(records, intent)
        self.currency = intent.purchase.currency.upper()
        self.order_id = intent.purchase.metadata.get("order_id")

    @property
    def status(self):
        intent = self._source
        was_declined = intent.status == "requires_payment_method" and intent.charges
        return "payment_failed" if was_declined else intent.status

    @property
    def amount(self):
        intent = self._source
        is_paid = intent.status == "succeeded"
        minor = intent.charge.amount_captured if is_paid else intent.purchase.amount
        return to_major(minor, self.currency)

    @property
    def fee(self):
        booked = self._source.charges and self._source.charge.transaction
        return to_major(booked.fee if booked else 0, self.currency)

    @property
    def refunds(self):
        charges = self._source.charges
        return [self._records.of(StripeRefund, it) for each in charges for it in each.refunds]


class _OfAPayment(StripeRecord):
    def __init__(self, records, source):
        super().__init__(records, source)
        self.payment = records.of(StripePayment, source.charge.intent)
        self.amount = to_major(source.amount, self.payment.currency)


class StripeRefund(_OfAPayment):
    fee = 0


class StripeDispute(_OfAPayment):
    @property
    def fee(self):
        return to_major(sum(each.fee for each in self._source.transactions), self.payment.currency)


def account_of(record):
    """The account of a payment, a refund or a dispute."""
    return ACCOUNT if isinstance(record, StripeRecord) else "shop"


def _time(seconds):
    return datetime.fromtimestamp(seconds, UTC)
