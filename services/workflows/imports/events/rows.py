"""Parses one source row into the time, headers and body of a request."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any, TypeVar

from services.domain.errors import InputError
from services.domain.text import Message, msg
from services.workflows.imports.events.sources import SourceRow
from services.workflows.imports.options import DateOrder
from services.workflows.imports.reading.cells import tidy
from services.workflows.imports.reading.times import TimeReader

T = TypeVar("T")

MAX_BODY_BYTES = 2**20
# The other store's clock may be a little ahead of ours.
CLOCK_SLACK = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class PastRequest:
    place: Message
    received_at: datetime
    headers: dict[str, str]
    body: bytes


@dataclass(frozen=True)
class RequestReader:
    # The headers that carry the provider's signature; no others are read.
    header_names: tuple[str, ...]
    now: datetime
    zone: tzinfo
    date_order: DateOrder | None

    def read(self, row: SourceRow) -> PastRequest:
        return PastRequest(
            row[0],
            _field(row, "received_at", self._time),
            _field(row, "headers", self._headers),
            _field(row, "body", _body),
        )

    def _time(self, value: Any) -> datetime:
        if value is None or value == "":
            raise InputError("it is missing or empty")
        if isinstance(value, float | Decimal) and 10**9 <= value < 2 * 10**9:
            value = datetime.fromtimestamp(float(value), UTC)
        reader = TimeReader(self.date_order)
        reader.has_seen_all = True
        at = reader.read(value if isinstance(value, datetime) else tidy(str(value)), self.zone)
        if at > self.now + CLOCK_SLACK:
            raise InputError("it is in the future. If its zone is another, give --timezone")
        return min(at, self.now)

    def _headers(self, value: Any) -> dict[str, str]:
        try:
            value = json.loads(value) if value and isinstance(value, str | bytes) else value
        except (ValueError, RecursionError):
            raise InputError("it is text that is not JSON") from None
        if not value:
            return {}
        if not isinstance(value, dict):
            raise InputError("it must be a JSON object of header names and values")
        # Servers store them as X-Signature, x_signature or HTTP_X_SIGNATURE.
        named = {k.lower().replace("_", "-").removeprefix("http-"): v for k, v in value.items()}
        return {n: _header_value(n, named[n]) for n in self.header_names if named.get(n)}


def _field(row: SourceRow, name: str, parse: Callable[[Any], T]) -> T:
    place, fields = row
    try:
        return parse(fields.get(name))
    except InputError as error:
        reason = error.message
    except UnicodeError:
        reason = msg("it holds a broken character")
    raise InputError(
        "{place}, field {field}: {reason}.", place=place, field=repr(name), reason=reason
    )


def _header_value(name: str, value: Any) -> str:
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    if type(value) not in {str, int} or not str(value).isascii():
        raise InputError("{header} must have one value, in ASCII", header=name)
    return str(value)


def _body(value: Any) -> bytes:
    if value is None or value in ("", b""):
        raise InputError("it is missing or empty")
    if not isinstance(value, str | bytes):
        raise InputError(
            "it must be a string holding the body exactly as it arrived: "
            "the signature does not fit JSON that was parsed and written again"
        )
    body = value.encode() if isinstance(value, str) else value
    if len(body) > MAX_BODY_BYTES:
        raise InputError("it is over the limit of 1 MiB")
    return body
