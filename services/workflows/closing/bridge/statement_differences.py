"""Explains why one object adds one amount to net and another to the statement. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from services.domain.money import money
from services.domain.objects import CLOSED, BalanceEntry, Kind, Phase, fee_in
from services.domain.text import Message, msg
from services.state.coverage.sources import Coverage
from services.state.objects.bookings import Booking
from services.state.objects.state import ObjectState
from services.workflows.closing.bridge.lines import Line
from services.workflows.closing.bridge.model import Book, Item, Span

# What something adds to each book. A fee may be in another currency than its payment.
Shares = dict[Book, Decimal]


@dataclass(frozen=True)
class StatementComparison:
    account: str
    span: Span
    coverage: Coverage

    def differences(
        self, state: ObjectState | None, rows: Sequence[Booking], *, is_loss: bool
    ) -> Iterator[Item]:
        """`rows` are the object's bookings that move money, oldest first."""
        ours = counted_shares(state, is_loss=is_loss) if state else {}
        if state and not rows:
            if state.happened_at in self.span:
                line, note = self._why_unbooked(state)
                yield from self._items(line, state.happened_at, state, _less({}, ours), note)
            return
        if state:
            yield from self._timing(state, rows[0].booked_at, ours)
        for row in rows:
            # The first row is the counterpart of what paydesk counts.
            gap = _less(booked_shares(row), ours if row is rows[0] else {})
            if row.booked_at in self.span:
                line, note = _why_different(state, row, is_loss=is_loss)
                yield from self._items(line, row.booked_at, row, gap, note)

    def _timing(self, state: ObjectState, booked_at: datetime, ours: Shares) -> Iterator[Item]:
        made_at, line = state.happened_at, Line.STATEMENT_TIMING
        if made_at in self.span and booked_at not in self.span:
            note = _BOOKED_LATER if booked_at > made_at else _BOOKED_EARLIER
            yield from self._items(line, made_at, state, _less({}, ours), note)
        elif booked_at in self.span and made_at not in self.span:
            note = _MADE_EARLIER if booked_at > made_at else _MADE_LATER
            yield from self._items(line, booked_at, state, ours, note)

    def _why_unbooked(self, state: ObjectState) -> tuple[str, Message]:
        if not self.coverage.statements.covers(state.happened_at):
            return Line.NOT_BOOKED_YET, msg("No complete statement covers its day")
        if state.kind == Kind.CHARGEBACK:
            return Line.NOT_BOOKED_YET, msg("A dispute may be booked long after it was opened")
        if self.coverage.statements_rule_out(state.happened_at):
            return Line.NOT_ON_STATEMENT, msg("Complete statements lack it for over three days")
        return Line.NOT_BOOKED_YET, msg("It may be on the next statement")

    def _items(
        self, line: str, at: datetime, of: ObjectState | Booking, shares: Shares, note: Message
    ) -> Iterator[Item]:
        for book, amount in shares.items():
            if amount:
                what = at, of.order_id, of.object_id
                yield Item(self.account, line, *what, amount, *book.as_stored, note)


def counted_shares(state: ObjectState, *, is_loss: bool) -> Shares:
    """What the object adds to net. This mirrors the SQL conditions in `counting`."""
    shares: Shares = defaultdict(Decimal)
    direction = state.direction or ""
    if state.amount and state.currency and (is_loss or _has_moved(state)):
        is_deduction = state.kind in {Kind.REFUND, Kind.CHARGEBACK}
        shares[Book(state.currency, direction)] += -state.amount if is_deduction else state.amount
    fee_is_due = state.is_sound and (state.kind != Kind.CHARGEBACK or state.phase in CLOSED)
    if fee_is_due and (fee := fee_in(state.details)) and fee.amount:
        shares[Book(fee.currency or "", direction)] -= fee.amount
    return shares


def booked_shares(row: Booking) -> Shares:
    """What the row adds to the statement's net. A settlement only moves money to the bank."""
    shares: Shares = defaultdict(Decimal)
    if row.moved and row.kind != BalanceEntry.SETTLEMENT:
        shares[Book(row.currency, row.direction or "")] += row.amount
    if row.fee:
        shares[Book(row.fee_currency or "", row.direction or "")] -= row.fee
    return shares


def _has_moved(state: ObjectState) -> bool:
    return state.phase == Phase.SUCCEEDED and state.is_sound


def _less(shares: Shares, others: Shares) -> Shares:
    zero = Decimal(0)
    return {book: shares.get(book, zero) - others.get(book, zero) for book in shares | others}


def _why_different(
    state: ObjectState | None, row: Booking, *, is_loss: bool
) -> tuple[str, Message]:
    if state is None:
        return Line.ONLY_ON_STATEMENT, msg("The provider has not said how this dispute stands")
    if is_loss or _has_moved(state):
        note = msg(
            "On the statement: {booked}, fee {fee}. Confirmed: {amount}",
            booked=money(row.amount if row.moved else Decimal(0), row.currency),
            fee=row.fee_money or "-",
            amount=state.money or "-",
        )
        return Line.STATEMENT_DIFFERS, note
    if not state.is_sound:
        return Line.ONLY_ON_STATEMENT, msg("It is in the list Not counted")
    return Line.ONLY_ON_STATEMENT, msg("The provider says {status}", status=state.status)


_BOOKED_LATER = msg("Made in this period, on a later statement")
_BOOKED_EARLIER = msg("Made in this period, on an earlier statement")
_MADE_EARLIER = msg("On this period's statement, made before it")
_MADE_LATER = msg("On this period's statement, made after it")
