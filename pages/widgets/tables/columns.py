"""A table's columns, on screen and in an export."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Generic, TypeVar

import pandas as pd
from pandas.io.formats.style import Styler

from pages.widgets.formats import Value, as_text
from pages.widgets.language import _, tr
from pages.widgets.tones import Status
from services.core.exports import Cell, Sheet
from services.domain.money import Money, amount_text
from services.domain.text import Message

T = TypeVar("T")


@dataclass(frozen=True)
class Column(Generic[T]):
    """Return the value itself (Money, a time, a Status): screen and export each format it.

    A column is as wide as its content; only `prose` gives way, and wraps. What does not fit a
    1280 px screen can be `export_only`.
    """

    label: str
    value: Callable[[T], Value]
    help: str | None = None
    export_only: bool = False
    prose: bool = False


def styled_frame(cells: Sequence[Sequence[Value]]) -> Styler:
    """Columns are named by position, as labels may repeat."""
    names = [str(position) for position in range(len(cells[0]))]
    texts = pd.DataFrame([[as_text(cell) for cell in row] for row in cells], columns=names)
    colours = pd.DataFrame([[_colour(cell) for cell in row] for row in cells], columns=names)
    return texts.style.apply(lambda _frame: colours, axis=None)


def _colour(cell: Value) -> str:
    return f"color: {cell.tone.colour}" if isinstance(cell, Status) else ""


def as_sheet(name: str, columns: Sequence[Column[T]], rows: Sequence[T]) -> Sheet:
    """A column of money becomes two: the number, and its currency."""
    has_money = [any(isinstance(column.value(row), Money) for row in rows) for column in columns]
    headers = []
    for column, is_money in zip(columns, has_money, strict=True):
        headers += [column.label, f"{column.label} ({_('currency')})"][: 1 + is_money]

    def cells(row: T) -> list[Cell]:
        found: list[Cell] = []
        for column, is_money in zip(columns, has_money, strict=True):
            value = column.value(row)
            found.append(_cell(value))
            if is_money:
                found.append(value.currency if isinstance(value, Money) else None)
        return found

    return Sheet(name, headers, map(cells, rows))


def _cell(value: Value) -> Cell:
    match value:
        case Money():
            return Decimal(amount_text(value.amount, value.currency))
        case Status():
            return value.word
        case Message():
            return tr(value)
        case bool():
            return as_text(value)
    return value
