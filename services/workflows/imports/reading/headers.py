"""Finds a file's header row, and matches its column names to ours."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from services.domain.errors import InputError
from services.domain.text import Message
from services.workflows.imports.options import ImportOptions
from services.workflows.imports.reading.cells import name_key, tidy
from services.workflows.imports.reading.content import Content, Grid, MalformedRow, text_grids
from services.workflows.imports.reading.times import without_zone_name
from services.workflows.imports.reading.workbooks import is_workbook, sheet_grids

HEADER_WITHIN_ROWS = 50
_MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class ImportColumn:
    name: str
    label: Message
    # Other names that files use for this column. An earlier one wins over a later one.
    aliases: tuple[str, ...] = ()
    required: bool = False


@dataclass(frozen=True)
class Header:
    grid: Grid
    row: int
    names: list[str]
    # How many of the names match a column of the import.
    known: int

    @property
    def listed_names(self) -> str:
        """The column names as an error message lists them."""
        return ", ".join(filter(None, self.names))[:600]

    @property
    def rank(self) -> tuple[int, int]:
        return self.known, sum(map(bool, self.names))


def find_header(
    content: Content, columns: Sequence[ImportColumn], options: ImportOptions
) -> Header:
    """Picks the row with the most known names or, if none is known, the first widest row."""
    names = [name for column in columns for name in (column.name, *column.aliases)]
    known = {_key(name) for name in (*names, *options.columns.values()) if name}
    grids: Iterable[Grid]
    if is_workbook(content):
        grids = sheet_grids(content, options.sheet)
    else:
        grids = text_grids(content, options.encoding)
    headers = [header for grid in grids if (header := _best_row(grid, known))]
    if not headers:
        raise InputError("The file is empty, or has no row of column names near its top.")
    best = max(headers, key=lambda header: header.rank)
    rivals = [h.grid.sheet for h in headers if h.grid.sheet and h.known == best.known]
    if len(rivals) > 1:
        raise InputError(
            "Several sheets could be meant: {sheets}. Name the sheet "
            "(on the command line, --sheet).",
            sheets=", ".join(rivals),
        )
    return best


def map_columns(
    header: Header, columns: Sequence[ImportColumn], chosen: Mapping[str, str]
) -> dict[str, str]:
    """Maps our column names to the file's. `chosen` is a person's choice, which wins."""
    ours = [column.name for column in columns]
    if unknown := [name for name in chosen if name not in ours]:
        raise InputError(
            "{name} is not one of this import's columns: {known}.",
            name=repr(unknown[0]),
            known=", ".join(ours),
        )
    mapping = {name: _chosen(header, theirs) for name, theirs in chosen.items() if theirs}
    for column in columns:
        if column.name not in chosen:
            found = (columns_named(header, alias) for alias in (column.name, *column.aliases))
            free = (names[0] for names in found if names and names[0] not in mapping.values())
            if theirs := next(free, None):
                mapping[column.name] = theirs
    return mapping


def check_mapping(
    header: Header, columns: Sequence[ImportColumn], mapping: Mapping[str, str]
) -> None:
    if missing := [c.name for c in columns if c.required and c.name not in mapping]:
        raise InputError(
            "The file has no column for {missing}. Its header (row {row}) has: {names}. "
            "Choose it under Columns (on the command line, --column {first}=NAME).",
            missing=", ".join(missing),
            row=header.row,
            names=header.listed_names,
            first=missing[0],
        )
    for theirs in mapping.values():
        if sum(name_key(name) == name_key(theirs) for name in header.names) > 1:
            raise InputError(
                "Row {row} names two columns {name}. Rename or delete one.",
                row=header.row,
                name=repr(theirs),
            )


def _best_row(grid: Grid, known: set[str]) -> Header | None:
    candidates = []
    with suppress(MalformedRow):
        for number, cells in enumerate(islice(grid.rows(), HEADER_WITHIN_ROWS), start=1):
            names = [" ".join(tidy(str(cell)[:_MAX_NAME_LENGTH]).split()) for cell in cells]
            while names and not names[-1]:
                names.pop()
            if names:
                # One match alone does not count, as it may be in a title such as "Currency: JPY".
                count = len(known.intersection(map(_key, names)))
                candidates.append(Header(grid, number, names, count if count > 1 else 0))
                if count > 3:
                    break
    return max(candidates, key=lambda header: header.rank, default=None)


def _chosen(header: Header, theirs: str) -> str:
    if theirs in header.names:
        return theirs
    if found := columns_named(header, theirs):
        return found[0]
    raise InputError(
        "The file has no column {name}. Its header (row {row}) has: {names}.",
        name=repr(theirs),
        row=header.row,
        names=header.listed_names,
    )


def columns_named(header: Header, wanted: str) -> list[str]:
    return [name for name in header.names if name and _key(name) == _key(wanted)]


def _key(name: str) -> str:
    return name_key(without_zone_name(name))
