"""One 6MM account."""

import hmac
from collections.abc import Iterator
from datetime import datetime, timedelta

from services.domain.objects import FINAL, Kind, Lookup, Phase, Snapshot
from services.domain.retry_schedule import RetrySchedule
from services.domain.transitions import OUTCOMES_ARE_FINAL, Transitions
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
from services.providers.sixmm.answers import read_answer
from services.providers.sixmm.client import WALLET_DIRECTIONS, Client
from services.providers.sixmm.notifications import WARNING, read_notification
from services.providers.sixmm.settings import SixMMSettings
from services.providers.sixmm.signatures import notification_signature

TIME_WINDOW_SECONDS = 300
WARNING_ATTEMPTS = 8

_PHASES = {
    "PROCESSING": Phase.PENDING,
    "DEAD": Phase.UNDETERMINED,
    "SUCCESS": Phase.SUCCEEDED,
    "FAILED": Phase.FAILED,
    "REVERSED": Phase.REVERSED,
}
_REPLIES = {
    ReceiptVerdict.STORED: Reply(200, b'{"result":"RECEIVED"}'),
    ReceiptVerdict.DUPLICATE: Reply(200, b'{"result":"DUPLICATE"}'),
    ReceiptVerdict.VARIANT: Reply(409, b'{"result":"CONFLICT"}'),
    ReceiptVerdict.REFUSED: Reply(401, b'{"result":"REFUSED"}'),
    ReceiptVerdict.UNAVAILABLE: Reply(503, b'{"result":"UNAVAILABLE"}'),
}


class SixMM(Provider):
    title = "6MM"
    parser_version = 1
    settings_type = SixMMSettings
    signature_headers = ("x-agent-timestamp", "x-agent-nonce", "x-agent-signature")
    payment_kind = Kind.TRANSFER
    askable = frozenset({Kind.TRANSFER})
    listable = frozenset({Kind.TRANSFER})
    shares_url = True
    refuses_variants = True
    order_id_is_object_id = True

    settings: SixMMSettings

    @property
    def merchant(self) -> str:
        return self.settings.agent_code

    def verify(self, headers: Headers, body: bytes, now: datetime) -> str:
        timestamp, nonce, signature = (headers.get(name, "") for name in self.signature_headers)
        if not (timestamp and nonce and signature):
            raise Refused(RefusalReason.UNSIGNED)
        given = signature.strip().lower().encode()
        for position, secret in enumerate(self.settings.secrets, start=1):
            expected = notification_signature(secret.get_secret_value(), timestamp, nonce, body)
            if hmac.compare_digest(expected.encode(), given):
                _check_time(timestamp, now)
                # A fingerprint would let a reader of the store test guesses at the secret.
                return f"secret {position}"
        raise Refused(RefusalReason.BAD_SIGNATURE)

    def read(self, body: bytes) -> Notification:
        return read_notification(body)

    def reply(self, verdict: ReceiptVerdict) -> Reply:
        return _REPLIES[verdict]

    def phase(self, kind: str, status: str | None) -> Phase:
        return Phase.NOTICE if kind == Kind.WARNING else _PHASES.get(status or "", Phase.UNKNOWN)

    def transitions(self, snapshot: Snapshot) -> Transitions:
        return OUTCOMES_ARE_FINAL

    def status_for(self, kind: str, phase: Phase) -> str | None:
        words = (word for word, meaning in _PHASES.items() if meaning is phase)
        return next(words, None) if kind == Kind.TRANSFER else None

    def retry_schedule(self, event_type: str) -> RetrySchedule:
        return RetrySchedule(
            horizon=timedelta(hours=self.settings.retry_horizon_hours),
            max_attempts=WARNING_ATTEMPTS if event_type == WARNING else None,
        )

    def expected_event(self, snapshot: Snapshot) -> str | None:
        announced = (
            snapshot.kind == Kind.TRANSFER
            and Kind.TRANSFER in self.settings.notified
            and snapshot.direction not in WALLET_DIRECTIONS
        )
        phase = self.phase(snapshot.kind, snapshot.status)
        if announced and phase is Phase.UNDETERMINED:
            return "transfer.dead"
        return "transfer.completed" if announced and phase in FINAL else None

    def inquire(self, api: Api, lookup: Lookup, known: Snapshot | None) -> Answer:
        return Client(api, self.settings).transfer(lookup.value, known.direction if known else None)

    def read_answer(self, lookup: Lookup, body: bytes) -> Answer:
        return read_answer(self.settings.environment, lookup.value, body)

    def list_objects(self, api: Api, start: datetime, end: datetime) -> Iterator[Answer]:
        return Client(api, self.settings).transfers(start, end)


def _check_time(timestamp: str, now: datetime) -> None:
    readable = timestamp.isdecimal() and len(timestamp) < 15
    if not readable or abs(int(timestamp) - int(now.timestamp())) > TIME_WINDOW_SECONDS:
        raise Refused(RefusalReason.STALE_TIME)
