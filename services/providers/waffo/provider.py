"""One Waffo account."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from services.domain.objects import FINAL, Kind, Lookup, Phase, Snapshot
from services.domain.retry_schedule import RetrySchedule
from services.domain.transitions import Transitions
from services.providers.api import Api
from services.providers.base import (
    Answer,
    Headers,
    Notification,
    Provider,
    ReceiptVerdict,
    RefusalReason,
    Refused,
    Reply,
)
from services.providers.waffo.answers import read_answer
from services.providers.waffo.client import INQUIRIES, Client
from services.providers.waffo.keys import Keys
from services.providers.waffo.notifications import EVENT_KINDS, read_notification
from services.providers.waffo.settings import WaffoSettings
from services.providers.waffo.statuses import PHASES, transitions_of

SCHEDULE = RetrySchedule(
    horizon=timedelta(hours=24),
    max_attempts=8,
    waits=tuple(timedelta(minutes=minutes) for minutes in (0.5, 1, 4, 30, 240, 480, 480)),
)

# For each family: its event, and the phases in which Waffo is sure to send it.
_ANNOUNCEMENTS = {
    Kind.PAYMENT.value: ("PAYMENT_NOTIFICATION", FINAL),
    Kind.REFUND.value: ("REFUND_NOTIFICATION", FINAL),
    Kind.SUBSCRIPTION.value: ("SUBSCRIPTION_STATUS_NOTIFICATION", frozenset({Phase.ENDED})),
    Kind.CHARGEBACK.value: ("CHARGEBACK_NOTIFICATION", frozenset(Phase)),
}


class Waffo(Provider):
    title = "Waffo"
    parser_version = 2
    settings_type = WaffoSettings
    signature_headers = ("x-signature",)
    payment_kind = Kind.PAYMENT
    askable = frozenset(INQUIRIES)
    listable = frozenset({Kind.CHARGEBACK})
    logged_events = EVENT_KINDS

    settings: WaffoSettings

    def __init__(self, name: str, settings: WaffoSettings) -> None:
        super().__init__(name, settings)
        self.keys = Keys(settings.private_key_file, settings.provider_key_files)
        success = self._signed(200, b'{"message":"success"}')
        self._replies = dict.fromkeys(ReceiptVerdict, success) | {
            ReceiptVerdict.REFUSED: self._signed(401, b'{"message":"failed"}'),
            ReceiptVerdict.UNAVAILABLE: self._signed(503, b'{"message":"failed"}'),
        }

    def _signed(self, status: int, body: bytes) -> Reply:
        return Reply(status, body, {"X-SIGNATURE": self.keys.sign(body)})

    @property
    def merchant(self) -> str:
        return self.settings.merchant_id

    def verify(self, headers: Headers, body: bytes, now: datetime) -> str:
        signature = headers.get("x-signature")
        if not signature:
            raise Refused(RefusalReason.UNSIGNED)
        signer = self.keys.signer(body, signature)
        if signer is None:
            raise Refused(RefusalReason.BAD_SIGNATURE)
        return signer

    def read(self, body: bytes) -> Notification:
        return read_notification(body)

    def reply(self, verdict: ReceiptVerdict) -> Reply:
        return self._replies[verdict]

    def phase(self, kind: str, status: str | None) -> Phase:
        return PHASES.get(kind, {}).get(status or "", Phase.UNKNOWN)

    def transitions(self, snapshot: Snapshot) -> Transitions:
        return transitions_of(snapshot)

    def status_for(self, kind: str, phase: Phase) -> str | None:
        words = (word for word, meaning in PHASES.get(kind, {}).items() if meaning is phase)
        return next(words, None)

    def retry_schedule(self, event_type: str) -> RetrySchedule:
        return SCHEDULE

    def expected_event(self, snapshot: Snapshot) -> str | None:
        # A subscription's payments go to the subscription's URL.
        family = Kind.SUBSCRIPTION if snapshot.is_renewal else snapshot.kind
        if family not in self.settings.notified:
            return None
        event_type, phases = _ANNOUNCEMENTS[snapshot.kind]
        return event_type if self.phase(snapshot.kind, snapshot.status) in phases else None

    def inquire(self, api: Api, lookup: Lookup, known: Snapshot | None) -> Answer:
        return Client(api, self.settings, self.keys).inquire(lookup, known)

    def read_answer(self, lookup: Lookup, body: bytes) -> Answer:
        return read_answer(self.merchant, lookup, body)

    def list_objects(self, api: Api, start: datetime, end: datetime) -> Iterator[Answer]:
        return Client(api, self.settings, self.keys).chargebacks(start, end)
