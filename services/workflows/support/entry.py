"""One line of a timeline."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from services.domain.objects import Kind, Snapshot
from services.domain.text import Message, msg
from services.workflows.support.bodies import BodyRef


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


def reason_of(said: Snapshot) -> Message | None:
    """For one that has been through `with_reasons`."""
    return worded_reason(said.reason_code, said.reason)


def worded_reason(code: str | None, text: str | None) -> Message | None:
    """Why it failed, or why it is disputed, in the provider's words."""
    if text and code:
        return msg("Reason: {reason} ({code})", reason=text, code=code)
    return msg("Reason: {reason}", reason=text or code) if text or code else None


def joined(*parts: Message | None) -> Message | None:
    if not any(parts):
        return None
    first, *rest = (part for part in parts if part)
    return msg("{first} · {second}", first=first, second=joined(*rest)) if rest else first
