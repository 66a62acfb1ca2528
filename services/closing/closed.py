"""Reading closed periods, and what has changed in them since."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import zip_longest

from sqlalchemy import Connection, select

from services.closing.items import LiveItems, streamed
from services.closing.model import SUMMED, Book, Bridge, Close, Item, Span
from services.desk import Desk
from services.domain.text import Message, msg
from services.store.rows import Page, columns_for, count, paged
from services.store.tables.closing import closed_figures, closed_items, closes

_CLOSES = select(*columns_for(closes, Close))
ITEM_FIELDS = Item._fields[1:]


def list_closes(desk: Desk, page: Page | None = None) -> list[Close]:
    query = _CLOSES.order_by(closes.c.period_from.desc(), closes.c.account)
    with desk.db.read() as connection:
        return [Close(*row) for row in connection.execute(paged(query, page))]


def count_closes(desk: Desk) -> int:
    with desk.db.read() as connection:
        return count(connection, _CLOSES)


def overlapping(connection: Connection, accounts: Sequence[str], span: Span) -> list[Close]:
    query = _CLOSES.where(
        closes.c.account.in_(accounts),
        closes.c.period_from < span.end,
        closes.c.period_to > span.start,
    )
    return [Close(*row) for row in connection.execute(query.order_by(closes.c.account))]


def closes_of(desk: Desk, accounts: Sequence[str], span: Span) -> list[Close]:
    """Those of exactly this period."""
    with desk.db.read() as connection:
        return [close for close in overlapping(connection, accounts, span) if close.span == span]


def frozen_bridge(desk: Desk, closed: Sequence[Close]) -> Bridge:
    accounts = {close.id: close.account for close in closed}
    query = select(closed_figures).where(closed_figures.c.close_id.in_(accounts))
    bridge = Bridge()
    with desk.db.read() as connection:
        for row in connection.execute(query):
            book = Book(row.currency, row.direction)
            bridge.add(accounts[row.close_id], book, row.line, row.amount, row.number)
    return bridge


def frozen_items(desk: Desk, closed: Sequence[Close], lines: Sequence[str]) -> Iterator[Item]:
    with desk.db.read() as connection:
        for line in lines:
            for close in closed:
                yield from _frozen(connection, close, line)


def adjustments(desk: Desk, closed: Sequence[Close]) -> list[Item]:
    """What has to be added to each frozen line to give today's."""
    found: list[Item] = []
    with desk.db.read() as connection:
        for line in SUMMED:
            for close in closed:
                today = LiveItems(connection, close.account, close.span).of(line)
                found += _changes(_frozen(connection, close, line), today)
    return found


def _frozen(connection: Connection, close: Close, line: str) -> Iterator[Item]:
    query = select(*closed_items.c[ITEM_FIELDS]).filter_by(close_id=close.id, line=line)
    rows = streamed(connection, query.order_by(closed_items.c.position))
    return (Item(close.account, *row) for row in rows)


def _changes(before: Iterable[Item], after: Iterable[Item]) -> Iterator[Item]:
    """Both come in one order, so read side by side, only what differs stays in memory."""
    unmatched: dict[tuple[object, ...], tuple[Item, Decimal, Message]] = {}
    removed, added, changed = msg("No longer in it"), msg("New in it"), msg("Its amount changed")
    for pair in zip_longest(before, after):
        for item, sign, note in zip(pair, (-1, 1), (removed, added), strict=True):
            if item is None or item.amount is None:
                continue
            # A payment stays the same item when it is linked to an order later.
            identity = item.object_id, item.object_id or item.order_id, item.book
            earlier = unmatched.pop(identity, None)
            if amount := sign * item.amount + (earlier[1] if earlier else 0):
                unmatched[identity] = item, amount, changed if earlier else note
    return (item._replace(amount=amount, note=note) for item, amount, note in unmatched.values())
