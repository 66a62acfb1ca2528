"""Extracts the claims from the text of a verdict or a reply, as its reader would understand it."""

import re
from decimal import Decimal

SUM = r"([\d,.]+) [A-Z]+"
PAID_OPENINGS = ("Yes", "We received")
NOT_PAID = (
    *("No: every attempt failed", "None that the provider knows of"),
    *("Your payment did not go through", "We can find no completed payment"),
    *("Not so far: the customer has not completed", "Your payment has not been completed"),
)
CANNOT_TELL = ("Cannot tell", "We are still confirming", "We are checking the amounts")
STILL_OPEN = ("Not decided yet", "Not yet: the money is reserved")
OTHER_METHOD = "None seen through"

# Each pattern has the verdict's wording, then the reply's.
_SUMS = {
    "taken": rf"Yes: {SUM} was paid|We received (?:your payment of )?{SUM}",
    "refunded": rf"and {SUM} refunded|We refunded {SUM}",
    "being_refunded": rf"{SUM} is being refunded|A refund of {SUM} is in progress",
    "refund_failed": rf"a refund of {SUM} failed|Your refund of {SUM} did not go through",
    "disputed": rf"{SUM} is in dispute|opened a dispute over {SUM}",
    "lost": rf"{SUM} lost in a dispute|After a dispute, {SUM} went back",
    "too_much": rf"{SUM} too much|That is {SUM} more",
    "too_little": rf"{SUM} too little|That is {SUM} less",
}
_PAYMENTS = r"(\d+) (?:parts|times|payments)"
_OTHER_CURRENCY = "but the order is for|in another currency"


def claims_in(text):
    """A sum that the text does not mention is claimed to be zero."""
    claims = {name: _number(pattern, text) for name, pattern in _SUMS.items()}
    claims["payments"] = _number(_PAYMENTS, text) or 1
    claims["other_currency"] = bool(re.search(_OTHER_CURRENCY, text))
    return claims


def sum_in(text):
    return _number(SUM, text)


def _number(pattern, text):
    found = re.search(pattern, text)
    return Decimal(found[found.lastindex].replace(",", "")) if found else Decimal(0)
