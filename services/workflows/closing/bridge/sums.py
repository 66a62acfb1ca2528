"""Adds up each bridge line in SQL, with the same result as adding up its items.

Reading a period's rows is most of the cost, so one query serves many lines and all accounts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import chain

from sqlalchemy import ColumnElement, Connection, Table, and_, case, select

from services.domain.objects import OF_A_PAYMENT, PAYMENT_KINDS, BalanceEntry, Kind, fee_in
from services.store.backends.sums import sums_by
from services.store.rows import streamed, within
from services.store.tables.comparisons import comparisons
from services.store.tables.state import bookings, objects
from services.workflows.closing.bridge.counting import CHARGED, DOUBTFUL, FEE_IS_DUE, HAS_FEE, TAKEN
from services.workflows.closing.bridge.items import LiveItems
from services.workflows.closing.bridge.lines import EXPLAINING, Line
from services.workflows.closing.bridge.model import NO_BOOK, Book, Span
from services.workflows.closing.bridge.statement_items import StatementItems

# Account, book, line, amount and number of items.
Part = tuple[str, Book, str, Decimal, int]

_O, _C, _B = objects.c, comparisons.c, bookings.c
_SHORT_LINES = (*(x for x in EXPLAINING if x != Line.TIMING), Line.CHARGEBACKS, Line.STILL_OPEN)
_TAKEN, _DOUBTFUL, _CHARGED = range(1, 4)


@dataclass(frozen=True)
class LiveSums:
    connection: Connection
    accounts: Sequence[str]
    span: Span

    def parts(self) -> Iterator[Part]:
        yield from self._of_orders()
        yield from self._of_objects()
        for account in self.accounts:
            live = LiveItems(self.connection, account, self.span)
            for line in _SHORT_LINES:
                yield from ((account, item.book, line, item.summed, 1) for item in live.of(line))
            for item in live.moved:
                yield account, item.book, Line.SHOP, -item.summed, -1 if item.summed > 0 else 1
            if live.statement.exists:
                yield from self._of_statement(live.statement)

    def _of_statement(self, statement: StatementItems) -> Iterator[Part]:
        account = statement.account
        yield account, NO_BOOK, Line.HAS_STATEMENT, Decimal(0), 1
        for item in chain(statement.entries(), statement.differences()):
            yield account, item.book, item.line, item.summed, 1
        counts = and_(_B.moved, _B.kind != BalanceEntry.SETTLEMENT)
        amounts = select(*_B["currency", "direction"]).where(statement.standing(), counts)
        for book, amount, number in sums_by(self.connection, amounts, _B.amount):
            yield account, _book(*book), Line.STATEMENT, amount, number
        # A row's amount and its fee count as one item if they are in the same currency.
        joined = and_(counts, _B.fee_currency == _B.currency).label("joined")
        fees = select(*_B["fee_currency", "direction"], joined).where(
            statement.standing(), _B.fee != Decimal(0)
        )
        for (*of, is_joined), fee, number in sums_by(self.connection, fees, _B.fee):
            yield account, _book(*of), Line.STATEMENT, fee.copy_negate(), 0 if is_joined else number

    def _of_orders(self) -> Iterator[Part]:
        books = select(*_C["account", "currency", "direction"])
        paid_outside = and_(_C.paired_at.is_not(None), ~self._during(_C.paired_at))
        inside = books.add_columns(_C.booked, paid_outside.label("paid_outside"))
        inside = inside.where(self._ours(comparisons, _C.happened_at))
        for group, amount, number in sums_by(self.connection, inside, _C.amount):
            account, currency, direction, is_booked, is_paid_outside = group
            if is_booked:
                yield account, _book(currency, direction), Line.SHOP, amount, number
            if is_paid_outside:
                yield account, _book(currency, direction), Line.TIMING, amount.copy_negate(), number
        outside = books.where(self._ours(comparisons, _C.paired_at), ~self._during(_C.happened_at))
        for (account, *book), amount, number in sums_by(self.connection, outside, _C.amount):
            yield account, _book(*book), Line.TIMING, amount, number

    def _of_objects(self) -> Iterator[Part]:
        # No object is both doubtful and either of the others.
        standing = case((TAKEN, _TAKEN), (DOUBTFUL, _DOUBTFUL), (CHARGED, _CHARGED))
        groups = select(
            *_O["account", "kind", "currency", "direction"],
            standing.label("standing"),
            HAS_FEE.label("has_fee"),
        ).where(_O.kind.in_(PAYMENT_KINDS | OF_A_PAYMENT), self._ours(objects, _O.happened_at))
        with_fees = set()
        for group, amount, number in sums_by(self.connection, groups, _O.amount):
            account, kind, currency, direction, stands, has_fee = group
            book, is_payment = (
                _book(currency, direction),
                stands == _TAKEN and kind in PAYMENT_KINDS,
            )
            if is_payment:
                yield account, book, Line.PROVIDER, amount, number
            elif stands == _TAKEN and kind == Kind.REFUND:
                yield account, book, Line.REFUNDS, amount.copy_negate(), number
            elif stands == _DOUBTFUL:
                yield account, NO_BOOK, Line.NOT_COUNTED, Decimal(0), number
            if has_fee:
                with_fees.add(kind)
            elif is_payment or stands == _CHARGED:
                yield account, book, Line.FEE_UNKNOWN, Decimal(0), number
        yield from self._fees(with_fees)

    def _fees(self, kinds: set[str]) -> Iterator[Part]:
        """Adds up fees in Python, because they are stored as text that SQL cannot validate."""
        query = select(*_O["account", "direction", "details"]).where(
            _O.kind.in_(kinds), self._ours(objects, _O.happened_at), FEE_IS_DUE
        )
        for account, direction, details in streamed(self.connection, query):
            if (fee := fee_in(details)) and fee.amount:
                yield account, _book(fee.currency, direction), Line.FEES, -fee.amount, 1

    def _ours(self, table: Table, time: ColumnElement[datetime]) -> ColumnElement[bool]:
        # As in `of_account`, `concat` makes the database use the index on time.
        return and_(table.c.account.concat("").in_(self.accounts), self._during(time))

    def _during(self, time: ColumnElement[datetime]) -> ColumnElement[bool]:
        return within(time, self.span.start, self.span.end)


def _book(currency: str | None, direction: str | None) -> Book:
    return Book(currency or "", direction or "")
