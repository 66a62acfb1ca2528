"""Finds the orders that one account has closed, and another account of the shop has now.

That happens when an account joins a shop, or a late statement shows who took the money. Such an
order stays in the shop total of the account that closed it, so that the shop counts it once.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, select

from services.domain.text import msg
from services.store.account_groups import group_of
from services.store.rows import streamed, within
from services.store.tables.closing import closed_items, closes
from services.store.tables.comparisons import comparisons
from services.workflows.closing.bridge.lines import Line
from services.workflows.closing.bridge.model import Item, Span

_C = comparisons.c


def moved_orders(connection: Connection, account: str, span: Span) -> list[Item]:
    """The account's items of the line OTHER_ACCOUNT, in order of time.

    An order that it has closed is negative, and one that it has taken over is positive.
    """
    group = group_of(connection, account)
    if not group.is_shared:
        return []
    closed_by = _closed_orders(connection, group.accounts, span)
    if not closed_by:
        return []
    moved, stayed = [], set()
    for order in _booked_orders(connection, group.accounts, span):
        closers = closed_by.get(order.order_id, ())
        if order.account in closers:
            stayed.add((order.account, order.order_id))
        elif closers:
            moved.append((closers[0], order))
    items = []
    # If the closing account still has an order with that id, this one is another shop's.
    for closer, order in (each for each in moved if (each[0], each[1].order_id) not in stayed):
        if account == order.account:
            items.append(order._replace(note=msg("In the closed total of {name}", name=closer)))
        elif account == closer:
            note = msg("Now belongs to {name}", name=order.account)
            items.append(order._replace(account=account, amount=-order.summed, note=note))
    return items


def _closed_orders(
    connection: Connection, accounts: Iterable[str], span: Span
) -> dict[str | None, list[str]]:
    """For each order id, the accounts whose close of this period has it, oldest first."""
    same_period = (
        select(closes.c.id, closes.c.account)
        .filter_by(period_from=span.start, period_to=span.end)
        .where(closes.c.account.in_(accounts))
        .order_by(closes.c.at, closes.c.account)
    )
    closed_by = defaultdict(list)
    for close_id, account in connection.execute(same_period).all():
        orders = select(closed_items.c.order_id).filter_by(close_id=close_id, line=Line.SHOP)
        for (order_id,) in streamed(connection, orders):
            closed_by[order_id].append(account)
    return closed_by


def _booked_orders(connection: Connection, accounts: Iterable[str], span: Span) -> Iterator[Item]:
    query = (
        select(*_C["account", "happened_at", "order_id", "amount", "currency", "direction"])
        .where(_C.account.concat("").in_(accounts), _C.booked)
        .where(within(_C.happened_at, span.start, span.end))
        .order_by(_C.happened_at, _C.key)
    )
    for account, at, order_id, *money in streamed(connection, query):
        yield Item(account, Line.OTHER_ACCOUNT, at, order_id, None, *money)
