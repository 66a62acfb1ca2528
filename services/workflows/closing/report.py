"""Reports a period: the frozen figures of closed accounts, and today's for the others."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from services.core.access.integrity import require_genuine_closes
from services.core.desk import Desk
from services.workflows.closing.adjustments import adjustments
from services.workflows.closing.bridge.building import build_bridge, live_items, without_statement
from services.workflows.closing.bridge.lines import IN_NET, SHOWN, Line
from services.workflows.closing.bridge.model import Book, Bridge, Figure, Item, Span
from services.workflows.closing.closed import Close, frozen_bridge, frozen_items, overlapping


class ReportRow(NamedTuple):
    book: Book
    line: str
    figure: Figure
    # The sum of the line's adjustments, or None if nothing is closed.
    since_close: Decimal | None


@dataclass(frozen=True)
class PeriodReport:
    accounts: Sequence[str]
    span: Span
    made_at: datetime
    bridge: Bridge
    closes: list[Close]
    # Closed periods that share only some of these days. Their figures are not the ones shown.
    other_closes: list[Close]
    adjustments: list[Item]
    # Accounts whose provider total is only what paydesk has heard of.
    without_statement: list[str]

    @property
    def open_accounts(self) -> list[str]:
        return _unclosed(self.accounts, self.closes)

    @property
    def is_closed(self) -> bool:
        return bool(self.closes) and not self.open_accounts

    def rows(self, accounts: Collection[str]) -> Iterator[ReportRow]:
        """The lines of these accounts, including lines whose first item came after the close."""
        bridge, changes = self.bridge.of_accounts(accounts), Bridge()
        for item in self.adjustments:
            if item.account in accounts:
                changes.add_item(item)
        has_close = any(close.account in accounts for close in self.closes)
        for book in dict.fromkeys([*bridge.books, *changes.books]):
            shown = dict(bridge.lines(book))
            for line in SHOWN:
                is_frozen = has_close and line != Line.NO_STATEMENT
                change = changes.figure(book, line).amount if is_frozen else None
                if line in shown or change:
                    yield ReportRow(book, line, bridge.figure(book, line), change)

    def items(self, desk: Desk, lines: Sequence[str]) -> Iterator[Item]:
        for line in lines:
            if line == Line.NO_STATEMENT:
                for item in self._items(desk, IN_NET, self.bridge.uncompared_accounts):
                    yield item._replace(line=line, amount=-item.summed)
            else:
                yield from self._items(desk, IN_NET if line == Line.NET else [line], self.accounts)

    def _items(self, desk: Desk, lines: Sequence[str], accounts: Sequence[str]) -> Iterator[Item]:
        yield from frozen_items(desk, [c for c in self.closes if c.account in accounts], lines)
        yield from live_items(desk, _unclosed(accounts, self.closes), self.span, lines)


def make_report(desk: Desk, accounts: Sequence[str], span: Span) -> PeriodReport:
    with desk.db.read() as connection:
        touching = overlapping(connection, accounts, span)
    closes = [close for close in touching if close.span == span]
    require_genuine_closes(desk, [close.id for close in closes])
    bridge = frozen_bridge(desk, closes)
    bridge.figures |= build_bridge(desk, _unclosed(accounts, closes), span).figures
    # A statement may have come only after the close, or have been withdrawn since.
    lacking = {*without_statement(desk, accounts, span), *(c.account for c in closes if c.waiver)}
    return PeriodReport(
        accounts,
        span,
        desk.clock(),
        bridge,
        closes,
        other_closes=[close for close in touching if close.span != span],
        adjustments=adjustments(desk, closes),
        without_statement=[name for name in accounts if name in lacking],
    )


def _unclosed(accounts: Sequence[str], closes: Sequence[Close]) -> list[str]:
    return [name for name in accounts if name not in {close.account for close in closes}]
