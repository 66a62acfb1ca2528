"""Reads the rows under a header as typed values. Errors name the row and the column."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from services.domain.errors import InputError
from services.domain.money import parse_currency
from services.domain.text import Message, msg
from services.workflows.imports.options import ImportOptions
from services.workflows.imports.reading.amounts import AmountReader
from services.workflows.imports.reading.cells import (
    BLANKS,
    TEXT_MARKS,
    AmbiguousCell,
    Cell,
    read_id,
    read_id_after_hash,
    read_word,
    tidy,
    unmarked,
)
from services.workflows.imports.reading.content import MAX_ROWS
from services.workflows.imports.reading.headers import Header, columns_named
from services.workflows.imports.reading.time_columns import ZONE, clock_columns, read_zone
from services.workflows.imports.reading.times import (
    TimeReader,
    has_time_of_day,
    named_zone,
    read_time_of_day,
)

T = TypeVar("T")

_TOTAL_WORD = r"(grand ?|sub-? ?)?totals?|sum|summe|gesamt(summe)?|総?合計|総計|小計"
_BARE_TOTAL = re.compile(rf"({_TOTAL_WORD}) ?:?", re.IGNORECASE)
_TOTAL_LABEL = re.compile(rf"\W*({_TOTAL_WORD})(\W.*|金額|額)?", re.IGNORECASE)
# Request ids are not listed: the shop makes them up, so a # may be part of one.
_SHOWN_WITH_HASH = frozenset({"order_id", "transaction_id", "payment_id"})
_NO_TIME = frozenset({"0000-00-00", "0000-00-00 00:00:00", "NULL"})


class FileReader:
    """Reads one file, as often as needed."""

    def __init__(
        self,
        header: Header,
        mapping: Mapping[str, str],
        time_columns: Sequence[str],
        options: ImportOptions,
        zone: tzinfo,
    ) -> None:
        self.header = header
        self.mapping = mapping
        self._time_columns = time_columns
        self.currency = parse_currency(options.currency) if options.currency else None
        self.amounts = AmountReader(options.decimal)
        self.times = TimeReader(options.date_order)
        self.zone = zone
        self.clocks = clock_columns(time_columns)
        self.named_zones = {ours: named_zone(theirs) for ours, theirs in mapping.items()}
        # Whether to drop the # before an id, as mere decoration.
        self.drops_hash = False

    def rows(self) -> Iterator["FileRow"]:
        header, width = self.header, len(self.header.names)
        places = [(ours, header.names.index(theirs)) for ours, theirs in self.mapping.items()]
        header_again = dict(self.mapping)
        for number, cells in enumerate(
            islice(header.grid.rows(), header.row, None), header.row + 1
        ):
            if number > MAX_ROWS:
                raise InputError(
                    "The file is over the limit of 2,000,000 rows. Split it by period."
                )
            if len(cells) != width and not _fits(number, cells, width):
                continue
            filled = {}
            for ours, place in places:
                cell = cells[place]
                if isinstance(cell, str):
                    cell = tidy(cell)
                    if cell[:1] in TEXT_MARKS:
                        cell = unmarked(cell)
                if cell not in BLANKS:
                    filled[ours] = cell
            if filled and filled != header_again and not self._is_total(filled, cells):
                yield FileRow(self, number, filled, cells)

    def _is_total(self, filled: Mapping[str, Cell], cells: Sequence[Cell]) -> bool:
        """Whether the row is a totals row.

        A row with a date may be an order for a product called "Total Gym". It counts as a total
        only if it has empty cells, and a mapped cell holds nothing but the word.
        """
        time = filled.get(self._time_columns[0])
        if time is None or (isinstance(time, str) and _TOTAL_LABEL.fullmatch(time)):
            return any(_TOTAL_LABEL.fullmatch(tidy(str(cell)[:80])) for cell in cells)
        return len(filled) < len(self.mapping) and any(
            isinstance(cell, str) and _BARE_TOTAL.fullmatch(cell) for cell in filled.values()
        )

    def survey(self, amount_columns: Sequence[str]) -> None:
        """Reads the whole file once, to learn its date order and its decimal mark."""
        for row in self.rows():
            for name in self._time_columns:
                with suppress(AmbiguousCell, InputError):
                    row.time(name)
            for name in amount_columns:
                with suppress(AmbiguousCell, InputError):
                    row.amount(name, row.currency())
        self.times.has_seen_all = self.amounts.has_seen_all = True


class FileRow:
    """One row of a file. Its readers return None for an empty cell or a missing column."""

    __slots__ = ("cells", "number", "reader", "whole")

    def __init__(
        self, reader: FileReader, number: int, cells: dict[str, Cell], whole: Sequence[Cell] = ()
    ) -> None:
        self.whole = whole
        self.reader = reader
        self.number = number
        self.cells = cells

    def read(self, name: str, parse: Callable[..., T], *context: Any) -> T | None:
        if name not in self.cells:
            return None
        try:
            return parse(self.cells[name], *context)
        except InputError as error:
            raise self.error(name, error.message) from None

    def id(self, name: str) -> str | None:
        drops_hash = self.reader.drops_hash and name in _SHOWN_WITH_HASH
        return self.read(name, read_id_after_hash if drops_hash else read_id)

    def unmapped(self, names: Sequence[str]) -> Cell | None:
        """The cell under the first of these names that the file has."""
        header = self.reader.header
        found = (theirs for name in names for theirs in columns_named(header, name))
        return next((self.whole[header.names.index(theirs)] for theirs in found), None)

    def word(self, name: str) -> str | None:
        return self.read(name, read_word)

    def amount(self, name: str, currency: str) -> Decimal | None:
        return self.read(name, self.reader.amounts.read, currency)

    def time(self, name: str) -> datetime | None:
        if name not in self.cells:
            return None
        reader, clock = self.reader, self.reader.clocks.get(name, "")
        zone = (
            reader.named_zones.get(name)
            or reader.named_zones.get(clock)
            or self.read(ZONE, read_zone, reader.zone)
            or reader.zone
        )
        if clock not in self.cells or has_time_of_day(self.cells[name]):
            return self.read(name, reader.times.read, zone)
        time_of_day = self.read(clock, read_time_of_day)
        if time_of_day is None:
            return self.read(clock, reader.times.read, zone)
        return self.read(name, reader.times.read, zone, time_of_day)

    def time_if_any(self, name: str) -> datetime | None:
        """Like `time`, but a database's placeholder such as 0000-00-00 also gives None."""
        return None if self.cells.get(name) in _NO_TIME else self.time(name)

    def currency(self) -> str:
        return self.need("currency", self.read("currency", read_currency) or self.reader.currency)

    def need(self, name: str, value: T | None) -> T:
        if value is None:
            raise self.error(name, msg("it is empty"))
        return value

    def error(self, name: str, reason: Message) -> InputError:
        return InputError(
            "Row {row}, column {column}: {reason}.",
            row=self.number,
            column=repr(self.reader.mapping.get(name, name)),
            reason=reason,
        )


@lru_cache(maxsize=256)
def read_currency(cell: Cell) -> str:
    return parse_currency(str(cell))


def _fits(number: int, cells: Sequence[Cell], width: int) -> bool:
    """Checks a row whose width is not the header's. Returns False if it is empty."""
    if len(cells) > width and not any(str(cell).strip() for cell in cells[width:]):
        return True
    if not any(str(cell).strip() for cell in cells):
        return False
    raise InputError(
        "Row {row} has {found} cells where the header has {width}. The file is cut off, a value "
        "with a separator in it lacks quotes, or the row is not part of the table.",
        row=number,
        found=len(cells),
        width=width,
    )
