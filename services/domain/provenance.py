"""Where a fact came from, and how far it can be trusted."""

from enum import StrEnum


class Origin(StrEnum):
    """How a notification reached the store. Only for LIVE did the provider see our answer."""

    LIVE = "live"
    COPY = "copy"
    HISTORY = "history"
    REVERIFIED = "reverified"
    # It never arrived, and was read from the provider's list of events. It has no receipt.
    LISTED = "listed"


class Trust(StrEnum):
    """How sure it is that a notification is the provider's, and is meant for this merchant."""

    CONFIRMED = "confirmed"
    # Signed by the provider, but naming no merchant.
    UNCONFIRMED = "unconfirmed"
    # Imported history without a signature. It only prompts an inquiry.
    UNVERIFIED = "unverified"


class StatusSource(StrEnum):
    """What told us an object's status."""

    NOTIFICATION = "notification"
    INQUIRY = "inquiry"
    # An answer with many items: a list of objects or events, or a subscription's periods.
    LISTING = "listing"
    # An answer about a subscription named the payment. It tells what the payment is for.
    MENTION = "mention"
    STATEMENT = "statement"


class InquiryOutcome(StrEnum):
    """UNCHECKED means that there was no believable answer, which is not "not found"."""

    FOUND = "found"
    NOT_FOUND = "not_found"
    UNCHECKED = "unchecked"
