"""JSON and times as the stand-ins write and read them."""

import json
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]


def encode(document: object) -> bytes:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()


def decode_object(body: bytes) -> Json | None:
    try:
        document = json.loads(body)
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def without_empty(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def utc_text(moment: datetime, precision: str = "seconds") -> str:
    return moment.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def read_instant(value: object) -> datetime | None:
    """None unless the value is an ISO 8601 time with a zone."""
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return moment if moment.tzinfo else None
