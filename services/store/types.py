"""Column types that hold the same values, exactly, on SQLite and PostgreSQL."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from sqlalchemy import BigInteger, Dialect, Integer, Numeric, Text, TypeDecorator
from sqlalchemy.types import TypeEngine

from services.domain.money import DECIMALS, WHOLE_DIGITS
from services.domain.text import Message

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# `json.dumps` with options would make an encoder for every value.
_compact_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_sorted_json = json.JSONEncoder(sort_keys=True).encode

Serial = BigInteger().with_variant(Integer(), "sqlite")


class Instant(TypeDecorator[datetime]):
    """Microseconds since 1970 in UTC. A time without a zone is refused."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (value - EPOCH) // _MICROSECOND

    def process_result_value(self, value: Any, dialect: Dialect) -> datetime | None:
        return None if value is None else EPOCH + value * _MICROSECOND


class Amount(TypeDecorator[Decimal]):
    """NUMERIC on PostgreSQL. On SQLite, zero-padded text, which compares and sorts exactly.

    SQLite would sum it as floats: add amounts up in Python.
    """

    impl = Text
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text() if dialect.name == "sqlite" else Numeric(30, DECIMALS)

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> Any:
        if value is None or dialect.name != "sqlite":
            return value
        return f"{value:0{WHOLE_DIGITS + DECIMALS + 2}.{DECIMALS}f}"

    def process_result_value(self, value: Any, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value)


class Json(TypeDecorator[dict[str, Any]]):
    """A JSON object as text with sorted keys; an empty one takes no room."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: dict[str, Any] | None, dialect: Dialect) -> str | None:
        return _compact_json(value) if value else None

    def process_result_value(self, value: Any, dialect: Dialect) -> dict[str, Any]:
        return json.loads(value) if value else {}


class Wording(TypeDecorator[Message]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Message | None, dialect: Dialect) -> str | None:
        return None if value is None else _sorted_json(value.to_json())

    def process_result_value(self, value: Any, dialect: Dialect) -> Message | None:
        return None if value is None else Message.from_json(json.loads(value))
