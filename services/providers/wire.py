"""Lenient, lossless reading of providers' JSON."""

import json
from codecs import BOM_UTF8
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import sha256
from typing import Any

from services.domain.errors import InputError
from services.domain.money import parse_amount, parse_currency
from services.domain.objects import MAX_ID_LENGTH
from services.domain.text import Message, is_code, storable
from services.providers.webhooks import Notification

MAX_TEXT_LENGTH = 500
UNREADABLE = "(unreadable)"

# The fields of a body that are safe to show: None for a value, and its own fields for an object.
SafeFields = Mapping[str, "SafeFields | None"]

# Numbers stay text: ids may be huge, and no amount may pass through a float.
_decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


class Fields:
    """A JSON object in which any field may be absent, null or empty."""

    __slots__ = ("values",)

    def __init__(self, values: object) -> None:
        self.values: dict[str, Any] = values if isinstance(values, dict) else {}

    @classmethod
    def parse(cls, body: bytes | str) -> "Fields":
        try:
            values = _decoder.decode(
                body if isinstance(body, str) else body.removeprefix(BOM_UTF8).decode()
            )
        except (ValueError, RecursionError):
            values = None
        if not isinstance(values, dict):
            raise InputError("the body is not a JSON object")
        return cls(values)

    def child(self, name: str) -> "Fields":
        return Fields(self.values.get(name))

    def children(self, name: str) -> list["Fields"]:
        values = self.values.get(name)
        return [Fields(value) for value in values] if isinstance(values, list) else []

    def text(self, name: str) -> str | None:
        """Free text, shortened and made storable."""
        value = self.values.get(name)
        return storable(value[:MAX_TEXT_LENGTH]) if value and isinstance(value, str) else None

    def code(self, name: str) -> str | None:
        """An error's code, which is stored and logged in clear. Prose in its place is left out."""
        value = self.text(name)
        return value if value is None or is_code(value) else "?"

    def word(self, name: str) -> str | None:
        """An id or status. A malformed one is refused, as repairing it could make it another."""
        value = self.values.get(name)
        if value is None or value == "":
            return None
        if not isinstance(value, str) or len(value) > MAX_ID_LENGTH or not value.isprintable():
            raise InputError("{field} is not plain text of at most 256 characters", field=name)
        return value

    def amount(self, name: str) -> Decimal | None:
        value = self.word(name)
        if value and value.startswith("-"):
            raise InputError("{field} is negative", field=name)
        try:
            return parse_amount(value) if value else None
        except InputError:
            # The error is stored in clear, so it must not quote the value.
            raise InputError(
                "{field} is not an amount of at most 16 digits and 8 decimals", field=name
            ) from None

    def currency(self, name: str) -> str | None:
        value = self.word(name)
        try:
            return parse_currency(value) if value else None
        except InputError:
            raise InputError("{field} is not a currency code", field=name) from None

    def time(self, name: str) -> datetime | None:
        """In UTC. An unreadable time is None, so that the amount and status are still kept."""
        value = self.written_time(name)
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))

    def written_time(self, name: str) -> datetime | None:
        """The time as it is written, which may be without a zone."""
        if not (written := self.values.get(name)):
            return None
        try:
            value = datetime.fromisoformat(written)
        except (TypeError, ValueError):
            return None
        return value if 1970 < value.year < 3000 else None

    def details(self, **names: str) -> dict[str, str]:
        """The named fields that are present, under paydesk's names for them."""
        if not self.values:
            return {}
        return {ours: value for ours, theirs in names.items() if (value := self.text(theirs))}


def safe_values(names: str) -> dict[str, SafeFields | None]:
    return dict.fromkeys(names.split())


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def unparsed(body: bytes, event_type: str | None, problem: Message) -> Notification:
    """A notification that is kept for a person and changes no state."""
    fingerprint = digest(body)
    return Notification(event_type or UNREADABLE, fingerprint, fingerprint, problem=problem)
