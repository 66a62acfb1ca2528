"""What to gather, by the kind of reason.

The kind is a suggestion, from Visa's and Mastercard's codes or from the words of the reason or its
code, such as `product_not_received`.
"""

import re
from dataclasses import dataclass

from services.domain.objects import Snapshot
from services.domain.text import Message, msg

ITEMS: dict[str, Message] = {
    "receipt": msg("The order confirmation or receipt"),
    "messages": msg("Messages with the customer"),
    "terms": msg("The terms that the customer accepted"),
    "authentication": msg("3-D Secure, address and security code results"),
    "history": msg("Earlier undisputed orders from the same customer or device"),
    "delivery": msg("Proof of delivery, download or use"),
    "tracking": msg("The carrier, tracking number and delivery address"),
    "description": msg("The product's description at the time of the order"),
    "returns": msg("The return and refund policy, and any return received"),
    "refund": msg("Proof of the refund, or why none is owed"),
    "both_orders": msg("Receipts that show two separate purchases, or the agreed amount"),
    "consent": msg("The sign-up, and notices of renewal"),
    "cancellation": msg("The date of cancellation, and any use after it"),
}


@dataclass(frozen=True)
class Checklist:
    name: Message
    items: tuple[str, ...]
    # These are patterns: `codes` must match the whole reason code, `words` any part of the reason.
    codes: str = ""
    words: str = ""


_GENERAL = Checklist(msg("Any reason"), ("receipt", "delivery", "terms", "messages"))
_BY_REASON = (
    Checklist(
        msg("Fraud or not recognised"),
        ("receipt", "authentication", "history", "delivery", "messages"),
        r"10\.\d|4837|4863",
        "fraud|(un|not )authori[sz]ed|recogni[sz]e|不正|覚え",
    ),
    Checklist(
        msg("Cancelled subscription"),
        ("receipt", "consent", "terms", "cancellation", "messages"),
        r"13\.2|4841",
        "recurring|subscription|解約|定期",
    ),
    Checklist(
        msg("Refund not received"),
        ("receipt", "refund", "returns", "messages"),
        r"13\.[67]|4860",
        "credit not|refund|返金",
    ),
    Checklist(
        msg("Not received"),
        ("receipt", "tracking", "delivery", "messages"),
        r"13\.1|4855",
        "not (received|provided|delivered)|未着|届か",
    ),
    Checklist(
        msg("Not as described"),
        ("receipt", "description", "returns", "delivery", "messages"),
        r"13\.[345]",
        "described|unacceptable|defective|counterfeit|不良|相違",
    ),
    Checklist(
        msg("Duplicate or wrong amount"),
        ("receipt", "both_orders", "refund", "messages"),
        r"12\.[56](\.\d)?|4834",
        "duplicate|amount|重複|二重|金額",
    ),
)


def checklist_for(chargeback: Snapshot) -> Checklist:
    code, reason = chargeback.reason_code or "", chargeback.reason or ""
    by_code = [each for each in _BY_REASON if re.fullmatch(each.codes, code.strip())]
    words = f"{code} {reason}".replace("_", " ")
    by_words = [each for each in _BY_REASON if re.search(each.words, words, re.IGNORECASE)]
    return next(iter(by_code + by_words), _GENERAL)
