"""Reads dates and times as people and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache

from dateutil import parser

from services.domain.errors import InputError
from services.workflows.imports.options import DateOrder
from services.workflows.imports.reading.cells import AmbiguousCell, Cell, shown, tidy

YEARS = range(1990, 2101)

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?")
_EPOCH = re.compile(r"1\d{9}(\d{3})?")
_NUMERIC_DATE = re.compile(r"(\d{1,4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,4})(?!\d)[日.]?[,T ]*")
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d))?")
_JAPANESE_CLOCK = re.compile(r"(\d{1,2})時 ?(\d{1,2})分 ?(?:(\d{1,2})秒)?")
_OFFSET = r"(?P<sign>[+-])(?P<hours>[01]?\d)(:?(?P<minutes>[0-5]\d))?"
_NAMED_ZONE = re.compile(rf"(?<![A-Z])(?P<name>UTC|GMT|JST)(?![A-Z]) ?({_OFFSET})?", re.IGNORECASE)
_BARE_OFFSET = re.compile(rf"(?P<clock>:\d\d(\.\d+)?( ?[AP]M)?) ?({_OFFSET}|Z)$", re.IGNORECASE)
_CLEAR_MONTH = re.compile(
    r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|^\d{4}-|^20\d{6}", re.IGNORECASE
)
_CLEAR_YEAR = re.compile(r"\d{4}|\d\d?-[A-Za-z]{3}-\d\d")
_SERIAL = re.compile(r"[345]\d{4}([.,]\d+)?")
_FIELDS = {DateOrder.YMD: (0, 1, 2), DateOrder.DMY: (2, 1, 0), DateOrder.MDY: (2, 0, 1)}
_TWO_DAYS = (date(2000, 1, 1), date(2004, 3, 2))


class TimeReader:
    """Reads one file's times. Its unambiguous dates decide how to read one like 01/02/2026."""

    def __init__(self, order: DateOrder | None = None) -> None:
        self._given = order
        self._possible = set(DateOrder)
        self.has_seen_all = False

    def read(self, cell: Cell, zone: tzinfo, time_of_day: time | None = None) -> datetime:
        """`time_of_day` completes a bare date."""
        try:
            moment = self._moment(cell)
            if time_of_day is not None and moment.time() == time():
                moment = datetime.combine(moment, time_of_day, time_of_day.tzinfo or moment.tzinfo)
        except (ValueError, ArithmeticError):
            raise InputError(
                "{value} is not a date and time such as 2026-01-31 14:05", value=shown(cell)
            ) from None
        if moment.year not in YEARS:
            raise InputError("{value} is not between 1990 and 2100", value=shown(cell))
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)

    def _moment(self, cell: Cell) -> datetime:
        if isinstance(cell, datetime):
            return cell
        if isinstance(cell, date):
            return datetime.combine(cell, time())
        text = str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
        if _ISO.fullmatch(text):
            return datetime.fromisoformat(text)
        if _EPOCH.fullmatch(text):
            return datetime.fromtimestamp(int(text) / (1000 if len(text) > 10 else 1), UTC)
        if _SERIAL.fullmatch(text):
            raise InputError(
                "{value} is a spreadsheet's day number. Format the column as date and time",
                value=shown(text),
            )
        if len(text) > 80:
            raise ValueError
        text, zone = _without_zone(text)
        if numeric := _NUMERIC_DATE.match(text):
            day = self._day(numeric[1], numeric[2], numeric[3], numeric[0].rstrip(", T"))
            return datetime.combine(day, _clock(text[numeric.end() :]), zone)
        return _spelled_out(text).replace(tzinfo=zone)

    def _day(self, first: str, second: str, third: str, written: str) -> date:
        readings = _readings(first, second, third)
        if len(first) == 4 or "年" in written:
            readings = {k: day for k, day in readings.items() if k is DateOrder.YMD}
        elif self._given:
            readings = {k: day for k, day in readings.items() if k is self._given}
        else:
            self._possible &= readings.keys()
        if not readings:
            raise ValueError
        days = set(readings.values())
        if len(days) > 1:
            if not self.has_seen_all:
                raise AmbiguousCell
            days = {readings[order] for order in self._possible}
        if len(days) != 1:
            raise InputError(
                "{value} is ambiguous: nothing tells the day from the month. "
                "Choose the date order (on the command line, --date-order {orders}), "
                "or write it as 2026-01-31",
                value=shown(written),
                orders=" / ".join(readings),
            )
        return days.pop()


def parse_time(text: str, zone: tzinfo, *, end_of_day: bool = False) -> datetime:
    """Parses a time that was typed as an option. `end_of_day` makes a bare date include its day."""
    reader, text = TimeReader(), tidy(text)
    reader.has_seen_all = True
    moment = reader.read(text, zone)
    local = moment.astimezone(zone)
    if end_of_day and ":" not in text and local.time() == time():
        return datetime.combine(local.date(), time.max, zone).astimezone(UTC)
    return moment


def read_time_of_day(cell: Cell) -> time | None:
    """Returns None if the cell does not begin with a time of day, as when it has a date."""
    if isinstance(cell, time):
        return cell
    text = str(cell)[:80]
    if not (_CLOCK.match(text) or _JAPANESE_CLOCK.match(text)):
        return None
    try:
        text, zone = _without_zone(text)
        return _clock(text).replace(tzinfo=zone)
    except (ValueError, ArithmeticError):
        raise InputError("{value} is not a time of day such as 14:05", value=shown(cell)) from None


def has_time_of_day(cell: Cell) -> bool:
    """Midnight does not count, because spreadsheets add it to a bare date."""
    text = str(cell)[:80]
    if clock := _CLOCK.search(text) or _JAPANESE_CLOCK.search(text):
        return any(int(part or 0) for part in clock.groups())
    return bool(_EPOCH.match(text))


def named_zone(text: str) -> tzinfo | None:
    """The zone that a text such as "Paid at (UTC+8)" names."""
    found = _NAMED_ZONE.search(text)
    if found and found["name"].upper() == "JST":
        return timezone(timedelta(hours=9))
    return found and _offset(found)


def without_zone_name(text: str) -> str:
    return _NAMED_ZONE.sub("", text).replace("()", "").strip()


def _without_zone(text: str) -> tuple[str, tzinfo | None]:
    """Splits off the zone, because dateutil would read UTC+8 as eight hours west of UTC."""
    if zone := named_zone(text):
        return without_zone_name(text), zone
    if found := _BARE_OFFSET.search(text):
        return text[: found.end("clock")], _offset(found)
    return text, None


def _offset(found: re.Match[str]) -> tzinfo:
    size = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    return timezone(-size if found["sign"] == "-" else size)


@lru_cache(maxsize=4096)
def _readings(*parts: str) -> dict[DateOrder, date]:
    readings = {}
    for order, positions in _FIELDS.items():
        year, month, day = (parts[position] for position in positions)
        if len(year) in (2, 4) and len(day) <= 2:
            with suppress(ValueError):
                century = 2000 if len(year) == 2 else 0
                readings[order] = date(century + int(year), int(month), int(day))
    return readings


def _clock(text: str) -> time:
    if not text:
        return time()
    if found := _CLOCK.fullmatch(text) or _JAPANESE_CLOCK.fullmatch(text):
        return time(int(found[1]), int(found[2]), int(found[3] or 0))
    if not _CLOCK.match(text):
        raise ValueError
    return _spelled_out(f"2000-01-01 {text}").time()


def _spelled_out(text: str) -> datetime:
    """Parses a date such as "31 Jan 2026".

    dateutil fills in a missing year, month or day. Parsing with two defaults reveals that.
    """
    if not (_CLEAR_MONTH.search(text) and _CLEAR_YEAR.search(text)):
        raise ValueError
    first, second = (
        parser.parse(text, default=datetime.combine(day, time()), tzinfos=_refuse_zone)
        for day in _TWO_DAYS
    )
    if first != second:
        raise ValueError
    return first


def _refuse_zone(name: str | None, offset: int | None) -> None:
    if name or offset:
        raise InputError(
            "the zone {name} may mean several things. Write an offset such as +08:00",
            name=shown(name or offset),
        )
