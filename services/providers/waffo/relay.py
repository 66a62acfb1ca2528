"""Waffo's signature covers the body alone, so both go on as they came."""

from datetime import datetime

from services.domain.objects import Kind
from services.domain.text import Message, msg
from services.providers.api import Response
from services.providers.base import Headers, Provider, ReceiptVerdict
from services.providers.relay import Relay
from services.providers.waffo.notifications import EVENT_KINDS

# The official SDK answers "failed" to these, as to unknown types, unless the shop registers them.
_NOT_BUILT_IN = frozenset({Kind.TOKEN, Kind.CHARGEBACK, None})


class WaffoRelay(Relay):
    def __init__(self, provider: Provider) -> None:
        self._success = provider.reply(ReceiptVerdict.STORED)

    def headers(self, original: Headers, body: bytes, now: datetime) -> dict[str, str]:
        return {"X-SIGNATURE": original["x-signature"]}

    def objection(self, answer: Response) -> Message | None:
        media_type = answer.headers.get("content-type", "").partition(";")[0].strip().lower()
        if answer.status != self._success.status or answer.body != self._success.body:
            return msg("The answer was not 200 with {body}", body=self._success.body.decode())
        if media_type != "application/json":
            return msg("The answer's type was not application/json")
        # One key gives one signature for one body.
        if answer.headers.get("x-signature") != self._success.headers["X-SIGNATURE"]:
            return msg("The answer was not signed with the merchant's key")
        return None

    def is_usually_handled(self, event_type: str) -> bool:
        return EVENT_KINDS.get(event_type) not in _NOT_BUILT_IN
