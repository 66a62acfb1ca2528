"""One entry of a timeline, and the sources that entries come from."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from services.domain.text import Message
from services.workflows.support.bodies import BodyRef
from services.workflows.support.wording import Mood


class EntrySource(StrEnum):
    """Entries with the same time are shown in this order."""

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


@dataclass(frozen=True)
class TimelineEntry:
    at: datetime
    source: EntrySource
    # The id of the order, object or case.
    about: str
    text: Message
    detail: Message | None = None
    mood: Mood = Mood.NEUTRAL
    body: BodyRef | None = None
    # The account that it happened at, if several share the order.
    account: str | None = None
