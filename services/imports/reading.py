"""The rows under a header, with errors that name row and column."""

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
from services.imports.amounts import AmountReader
from services.imports.cells import BLANKS, Cell, Unsettled, name_key, read_id, read_word, tidy
from services.imports.files import MAX_ROWS
from services.imports.headers import Header
from services.imports.options import ImportOptions
from services.imports.times import TimeReader, named_zone

T = TypeVar("T")

_TOTALS = frozenset({"total", "totals", "grandtotal", "sum", "合計", "総計"})
_NO_TIME = frozenset({"0000-00-00", "0000-00-00 00:00:00", "NULL"})


class Reader:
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
        self.zones = {ours: named_zone(theirs) or zone for ours, theirs in mapping.items()}

    def rows(self) -> Iterator["Row"]:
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
                if cell not in BLANKS:
                    filled[ours] = cell
            is_total = filled.keys().isdisjoint(self._time_columns) and _names_a_total(cells)
            if filled and filled != header_again and not is_total:
                yield Row(self, number, filled)

    def survey(self, amount_columns: Sequence[str]) -> None:
        """Learn from the whole file how it spells dates and decimals."""
        for row in self.rows():
            for name in self._time_columns:
                with suppress(Unsettled, InputError):
                    row.time(name)
            for name in amount_columns:
                with suppress(Unsettled, InputError):
                    row.amount(name, row.currency())
        self.times.has_seen_all = self.amounts.has_seen_all = True


class Row:
    """Each method gives None for an empty cell or a missing column."""

    __slots__ = ("cells", "number", "reader")

    def __init__(self, reader: Reader, number: int, cells: dict[str, Cell]) -> None:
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
        return self.read(name, read_id)

    def word(self, name: str) -> str | None:
        return self.read(name, read_word)

    def amount(self, name: str, currency: str) -> Decimal | None:
        return self.read(name, self.reader.amounts.read, currency)

    def time(self, name: str) -> datetime | None:
        return self.read(name, self.reader.times.read, self.reader.zones.get(name))

    def time_if_any(self, name: str) -> datetime | None:
        """Also None for the ways in which databases write "never"."""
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


def _names_a_total(cells: Sequence[Cell]) -> bool:
    return any(name_key(str(cell)[:20]) in _TOTALS for cell in cells)


def _fits(number: int, cells: Sequence[Cell], width: int) -> bool:
    """False for an empty row."""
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
