"""Handles files that give the time of day or the zone in a column of its own."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from services.domain.errors import InputError
from services.domain.text import msg
from services.workflows.imports.options import parse_zone
from services.workflows.imports.reading.cells import Cell, shown
from services.workflows.imports.reading.headers import Header, ImportColumn, columns_named

ZONE = "time_zone"
_TIME_OF_DAY = "time_of_day"
_DATE_WORD = re.compile(r"date|日付|日$", re.IGNORECASE)
_TIME_WORD = re.compile(r"time|時刻|時間", re.IGNORECASE)
# Hours east of UTC. CST, IST and BST each name several zones, and are left out.
_ABBREVIATIONS = {
    **{"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4},
    **{"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"HKT": 8, "SGT": 8, "JST": 9, "KST": 9},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}


def clock_columns(time_columns: Sequence[str]) -> dict[str, str]:
    """For each time column, our name for the column with its time of day."""
    main, *others = time_columns
    return {main: _TIME_OF_DAY, **{name: f"{name}_time" for name in others}}


def with_time_columns(
    columns: Sequence[ImportColumn], time_columns: Sequence[str]
) -> list[ImportColumn]:
    labels = {column.name: column.label for column in columns}
    clocks = [
        ImportColumn(clock, msg("{column}: time of day", column=labels[day]))
        for day, clock in clock_columns(time_columns).items()
    ]
    zone = ImportColumn(ZONE, msg("Time zone"), ("TZ", "UTC offset", "タイムゾーン"))
    return [*columns, *clocks, zone]


def pair_time_columns(
    header: Header, time_columns: Sequence[str], mapping: dict[str, str], chosen: Mapping[str, str]
) -> None:
    """Adds "Order Time" to the mapping beside "Order Date", and "Time" beside the main date."""

    def unused(*names: str) -> str | None:
        found = (theirs for name in names for theirs in columns_named(header, name))
        # A column such as "created" beside "created_utc" is the same time in another zone.
        used = {twin for theirs in mapping.values() for twin in columns_named(header, theirs)}
        return next((theirs for theirs in found if theirs not in used), None)

    for day, clock in clock_columns(time_columns).items():
        if day not in mapping or clock in mapping or clock in chosen:
            continue
        theirs = mapping[day]
        bare = ("Time", "時刻") if clock == _TIME_OF_DAY else ()
        dates = [_TIME_WORD.sub(word, theirs) for word in ("date", "日", "日付")]
        times = [_DATE_WORD.sub(word, theirs) for word in ("time", "時刻", "時間")]
        if date_column := unused(*dates):
            mapping[day], mapping[clock] = date_column, theirs
        elif time_column := unused(*times, f"{theirs} time", *bare):
            mapping[clock] = time_column


@lru_cache(maxsize=256)
def read_zone(cell: Cell, usual: tzinfo) -> tzinfo:
    """Reads a zone's name. If the import's own zone uses the abbreviation, that meaning wins."""
    name = str(cell).upper()
    for month in (1, 7):
        moment = datetime(2026, month, 1, tzinfo=usual)
        if moment.tzname() == name:
            return timezone(moment.utcoffset() or timedelta())
    if name in _ABBREVIATIONS:
        return timezone(timedelta(hours=_ABBREVIATIONS[name]))
    try:
        return parse_zone(str(cell))
    except InputError:
        raise InputError(
            "{value} is no time zone, or may mean several. Give the zone that it stands for "
            "(on the command line, --timezone Asia/Shanghai), or leave this column out",
            value=shown(cell),
        ) from None
