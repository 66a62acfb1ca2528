"""One line of a timeline."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from services.domain.objects import Kind, Snapshot
from services.domain.text import Message, msg
from services.store.rows import AnyRow
from services.support.bodies import BodyRef


class Source(StrEnum):
    """In the order in which entries of one moment are shown."""

    ORDER = "order"
    ATTEMPT = "attempt"
    REFUSAL = "refusal"
    RECEIPT = "receipt"
    PROVIDER_LOG = "provider_log"
    INQUIRY = "inquiry"
    STATEMENT = "statement"
    LINK = "link"
    DECISION = "decision"
    EXCEPTION = "exception"
    ONWARD = "onward"


class Mood(StrEnum):
    GOOD = "good"
    WAITING = "waiting"
    BAD = "bad"
    NEUTRAL = "neutral"


@dataclass(frozen=True)
class Entry:
    at: datetime
    source: Source
    # The id of the order, object or case.
    about: str
    text: Message
    detail: Message | None = None
    mood: Mood = Mood.NEUTRAL
    body: BodyRef | None = None


KIND_NAMES: dict[str, Message] = {
    Kind.PAYMENT: msg("Payment"),
    Kind.REFUND: msg("Refund"),
    Kind.TRANSFER: msg("Transfer"),
    Kind.REVERSAL: msg("Reversal"),
    Kind.SUBSCRIPTION: msg("Subscription"),
    Kind.PLAN_CHANGE: msg("Plan change"),
    Kind.CHARGEBACK: msg("Chargeback"),
    Kind.TOKEN: msg("Card token"),
    Kind.PAYOUT: msg("Payout"),
    Kind.WARNING: msg("Liquidation warning"),
}


def reason_of(said: Snapshot | AnyRow) -> Message | None:
    """Why it failed, or why it is disputed, in the provider's words."""
    if said.reason and said.reason_code:
        return msg("Reason: {reason} ({code})", reason=said.reason, code=said.reason_code)
    reason = said.reason or said.reason_code
    return msg("Reason: {reason}", reason=reason) if reason else None


def joined(*parts: Message | None) -> Message | None:
    if not any(parts):
        return None
    first, *rest = (part for part in parts if part)
    return msg("{first} · {second}", first=first, second=joined(*rest)) if rest else first
