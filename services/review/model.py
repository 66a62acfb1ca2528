"""A case, and what can happen to it."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from hashlib import sha256

from services.domain.findings import Finding
from services.domain.text import Message


class CaseState(StrEnum):
    OPEN = "open"
    ESCALATED = "escalated"
    # Decided; the shop or the provider has yet to show the result.
    AWAITING = "awaiting"
    RESOLVED = "resolved"


@dataclass(slots=True)
class Case:
    id: str
    account: str
    kind: str
    subject_kind: str
    subject_key: str
    order_id: str | None
    object_kind: str | None
    object_id: str | None
    summary: Message
    amount: Decimal | None
    currency: str | None
    due_at: datetime | None
    fingerprint: str
    present: bool
    state: str
    version: int
    opened_at: datetime
    updated_at: datetime
    assignee: str | None = None
    snoozed_until: datetime | None = None
    awaiting_until: datetime | None = None


def case_id(account: str, finding: Finding) -> str:
    """A function of the cause, so that finding it again, or rebuilding, gives the same id."""
    cause = "\n".join([account, *finding.subject, finding.kind, finding.cause])
    # The letter keeps a spreadsheet from reading it as a number.
    return "X" + sha256(cause.encode()).hexdigest()[:12].upper()
