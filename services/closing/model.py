"""A bridge: its lines, the items in them, and their sums."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Context, Decimal
from enum import StrEnum
from functools import reduce
from typing import NamedTuple

from services.domain.text import Message
from services.reconciliation.differences import EXPLAINING_KINDS, Cause


class Line(StrEnum):
    """Besides these, each Cause and some kinds of mismatch are lines."""

    SHOP = "shop"
    TIMING = "timing"
    PROVIDER = "provider"
    REFUNDS = "refunds"
    CHARGEBACKS = "chargebacks"
    FEES = "fees"
    NET = "net"
    # These three are in no sum.
    STILL_OPEN = "still_open"
    NOT_COUNTED = "not_counted"
    FEE_UNKNOWN = "fee_unknown"


# From the shop's total to the provider's, and from there to net.
EXPLAINING: tuple[str, ...] = (
    Line.TIMING,
    *(Cause.OTHER_METHOD, Cause.RENEWAL, Cause.GIVEN_BACK, Cause.REVERSED),
    *EXPLAINING_KINDS,
    *(Cause.WAITING, Cause.UNCHECKED),
)
DEDUCTIONS = (Line.REFUNDS, Line.CHARGEBACKS, Line.FEES)
SUMMED = (Line.SHOP, *EXPLAINING, Line.PROVIDER, *DEDUCTIONS)
NOTED = (Line.STILL_OPEN, Line.NOT_COUNTED)
TOTALS = (Line.SHOP, Line.PROVIDER, Line.NET)
# The usual 28 digits would round a sum of 10,000 of the largest amounts.
_EXACT = Context(prec=60)


@dataclass(frozen=True)
class Span:
    """From `start` up to, but without, `end`."""

    start: datetime
    end: datetime


class Book(NamedTuple):
    """What may be added up: one currency and, for transfers, one direction."""

    currency: str
    direction: str = ""


# Holds the counts of the lines that are only noted.
NO_BOOK = Book("")


class Item(NamedTuple):
    account: str
    line: str
    at: datetime
    order_id: str | None
    object_id: str | None
    # Signed as its line counts it.
    amount: Decimal | None
    currency: str | None
    direction: str | None
    note: Message | None = None

    @property
    def book(self) -> Book:
        return NO_BOOK if self.line in NOTED else Book(self.currency or "", self.direction or "")

    @property
    def summed(self) -> Decimal:
        return Decimal(0) if self.line in NOTED or self.amount is None else self.amount


@dataclass(slots=True)
class Figure:
    amount: Decimal = Decimal(0)
    number: int = 0


@dataclass
class Bridge:
    # By account, book and line.
    figures: dict[tuple[str, Book, str], Figure] = field(default_factory=dict)

    def add(self, account: str, book: Book, line: str, amount: Decimal, number: int = 1) -> None:
        if (figure := self.figures.get((account, book, line))) is None:
            figure = self.figures[account, book, line] = Figure()
        figure.amount = _EXACT.add(figure.amount, amount)
        figure.number += number

    def add_item(self, item: Item) -> None:
        self.add(item.account, item.book, item.line, item.summed)

    @property
    def books(self) -> list[Book]:
        """The one with the most items first."""
        items = Counter[Book]()
        for (_, book, _), figure in self.figures.items():
            items[book] += figure.number
        return sorted(items.keys() - {NO_BOOK}, key=lambda book: (-items[book], book))

    def figure(self, book: Book, line: str) -> Figure:
        return self._sum(book, (Line.PROVIDER, *DEDUCTIONS) if line == Line.NET else (line,))

    def lines(self, book: Book) -> list[tuple[str, Figure]]:
        """In order. A line between the two totals is left out when it has no item."""
        every = [(line, self.figure(book, line)) for line in (*SUMMED, Line.NET)]
        return [(line, sum_) for line, sum_ in every if sum_.number or line not in EXPLAINING]

    def unexplained(self, book: Book) -> Decimal:
        """Zero, unless the stored state is damaged: the totals are not made from the lines."""
        explained = self._sum(book, (Line.SHOP, *EXPLAINING))
        return _EXACT.subtract(self.figure(book, Line.PROVIDER).amount, explained.amount)

    def sums_of(self, accounts: Collection[str]) -> dict[tuple[str, Book, str], Figure]:
        return {k: f for k, f in self.figures.items() if k[0] in accounts and k[2] in SUMMED}

    def _sum(self, book: Book, lines: Iterable[str]) -> Figure:
        parts = [f for (_, of, line), f in self.figures.items() if of == book and line in lines]
        amount = reduce(_EXACT.add, (f.amount for f in parts), Decimal(0))
        return Figure(amount, sum(f.number for f in parts))


@dataclass(frozen=True)
class Close:
    id: str
    account: str
    period_from: datetime
    period_to: datetime
    by: str
    proof: str
    at: datetime
    waiver: str | None

    @property
    def span(self) -> Span:
        return Span(self.period_from, self.period_to)
