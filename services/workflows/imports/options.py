"""The options that a person can give for an import."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone, tzinfo
from enum import StrEnum
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from services.domain.errors import InputError

# Maps the file's words to ours, under "status" and "type". An empty word of ours skips the row.
Words = Mapping[str, Mapping[str, str]]
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?\d)(?::?([0-5]\d))?", re.IGNORECASE)


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


@dataclass(frozen=True)
class ImportOptions:
    # The currency of rows that name none.
    currency: str | None = None
    # When the file was exported. Default: now.
    as_of: datetime | None = None
    complete_from: datetime | None = None
    complete_to: datetime | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    # The zone of times that name none. Default: the configured zone.
    timezone: tzinfo | None = None
    sheet: str | None = None
    # Whose orders these are, where several shops use the account.
    shop: str | None = None
    # The other accounts that take payments for these orders.
    shared_with: tuple[str, ...] = ()
    # Maps our column names to the file's. An empty name leaves the column out.
    columns: Mapping[str, str] = field(default_factory=dict)
    words: Words = field(default_factory=dict)


def parse_zone(name: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(name.strip()):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            "{name} is not a time zone such as UTC, UTC+8 or Asia/Tokyo.", name=repr(name)
        ) from None
