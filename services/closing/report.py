"""A period as finance sees it: frozen once all its accounts are closed, else as it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from services.closing.bridge import build_bridge, live_items, without_statement
from services.closing.closed import adjustments, closes_of, frozen_bridge, frozen_items
from services.closing.model import Bridge, Close, Item, Span
from services.desk import Desk


@dataclass(frozen=True)
class Report:
    accounts: Sequence[str]
    span: Span
    made_at: datetime
    bridge: Bridge
    closes: list[Close]
    adjustments: list[Item]
    # Accounts whose provider total is only what paydesk has heard of.
    without_statement: list[str]

    @property
    def is_closed(self) -> bool:
        return bool(self.closes) and len(self.closes) == len(self.accounts)

    def items(self, desk: Desk, lines: Sequence[str]) -> Iterator[Item]:
        if self.is_closed:
            return frozen_items(desk, self.closes, lines)
        return live_items(desk, self.accounts, self.span, lines)


def make_report(desk: Desk, accounts: Sequence[str], span: Span) -> Report:
    closes = closes_of(desk, accounts, span)
    if closes and len(closes) == len(accounts):
        bridge, changes = frozen_bridge(desk, closes), adjustments(desk, closes)
        lacking = [close.account for close in closes if close.waiver]
    else:
        bridge, changes = build_bridge(desk, accounts, span), []
        lacking = without_statement(desk, accounts, span)
    return Report(accounts, span, desk.clock(), bridge, closes, changes, lacking)
