"""The shop's traffic with regular receiver outages, and the answers to its inquiries."""

from datetime import datetime, timedelta

from benchmarks.traffic import Traffic
from services.demo.sandbox.provider import Sending
from services.demo.sandbox.waffo import documents
from services.demo.sandbox.waffo.objects import Payment
from services.demo.sandbox.wire import Json, encode
from services.domain.clock import ManualClock
from services.domain.objects import Kind, Lookup
from services.providers.inquiries import Answer
from services.providers.waffo.snapshots import READERS
from services.providers.wire import Fields
from services.state.inquiry.asking import Asked

OUTAGE = timedelta(hours=1)
OUTAGE_EVERY = timedelta(days=10)
# The last outage is recent enough that its notifications are still being retried.
LAST_OUTAGE_AGO = timedelta(hours=12)
ASKED_ONE_IN = 20


class InterruptedTraffic(Traffic):
    """A payment's notification that is sent in an outage never arrives."""

    def __init__(self, clock: ManualClock, end: datetime, events: int) -> None:
        last = end - LAST_OUTAGE_AGO
        earlier = (last - clock()) // OUTAGE_EVERY
        self._outages = [last - n * OUTAGE_EVERY for n in range(earlier, -1, -1)]
        super().__init__(clock, (end - clock() - len(self._outages) * OUTAGE) / events)
        self._start = clock()
        self._lost: set[str] = set()

    def uptimes(self) -> list[tuple[datetime, datetime]]:
        """From when to when the receiver has been up so far."""
        now = self.clock()
        starts = [self._start, *(began + OUTAGE for began in self._outages)]
        spans = zip(starts, [*self._outages, now], strict=True)
        return [(start, min(end, now)) for start, end in spans if start <= now]

    def answers(self) -> list[Asked]:
        """Returns inquiry answers for every lost payment of the last batch, and for some others."""
        payments = enumerate(self.books.payments.values())
        return [self._asked(p) for n, p in payments if p.id in self._lost or n % ASKED_ONE_IN == 0]

    def _queue(self, event: str, object_id: str, body: Json, sending: Sending) -> None:
        now = self.clock()
        is_down = any(began < now < began + OUTAGE for began in self._outages)
        if is_down and event == "PAYMENT_NOTIFICATION":
            self._time.advance(self._gap)
            self._lost.add(object_id)
        else:
            super()._queue(event, object_id, body, sending)

    def _asked(self, payment: Payment) -> Asked:
        """Parses an answer as the client does. It is unsigned, because signing is slow."""
        body = encode({"code": "0", "data": documents.payment(payment, self.merchant_id)})
        snapshot = READERS[Kind.PAYMENT](Fields.parse(body).child("data"))
        now = self.clock()
        return Asked(Lookup(Kind.PAYMENT, payment.id), now, now, Answer(body, [snapshot]))
