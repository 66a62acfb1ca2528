"""6MM's signature expires, so each attempt is signed afresh with the shared secret."""

from datetime import datetime
from secrets import token_hex

from services.domain.text import Message
from services.providers.api import Response
from services.providers.base import Headers
from services.providers.relay import Relay
from services.providers.sixmm.provider import SixMM
from services.providers.sixmm.signatures import notification_signature


class SixMMRelay(Relay):
    def __init__(self, provider: SixMM) -> None:
        self._secret = provider.settings.secrets[0].get_secret_value()

    def headers(self, original: Headers, body: bytes, now: datetime) -> dict[str, str]:
        timestamp, nonce = str(int(now.timestamp())), token_hex(16)
        return {
            "X-Agent-Timestamp": timestamp,
            "X-Agent-Nonce": nonce,
            "X-Agent-Signature": notification_signature(self._secret, timestamp, nonce, body),
        }

    def objection(self, answer: Response) -> Message | None:
        """Any 2xx ends a delivery, whatever the body says."""
        return None

    def is_usually_handled(self, event_type: str) -> bool:
        """A handler is to keep an unknown event, not to refuse it."""
        return True
