"""What a person says about a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from services.domain.errors import InputError

# For "status" and "type": the file's word to ours. An empty word of ours leaves such rows out.
Words = Mapping[str, Mapping[str, str]]


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


@dataclass(frozen=True)
class ImportOptions:
    # For rows that name none.
    currency: str | None = None
    # When the file was exported. Default: now.
    as_of: datetime | None = None
    complete_from: datetime | None = None
    complete_to: datetime | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    # Of times that name no zone. Default: the configured one.
    timezone: ZoneInfo | None = None
    sheet: str | None = None
    # Whose orders these are, where several shops use the account.
    shop: str | None = None
    # Our column name to the file's. An empty name leaves the column out.
    columns: Mapping[str, str] = field(default_factory=dict)
    words: Words = field(default_factory=dict)


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            "{name} is not a time zone such as UTC or Asia/Tokyo.", name=repr(name)
        ) from None
