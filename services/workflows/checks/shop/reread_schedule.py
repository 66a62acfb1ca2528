"""When to read an order again: a shop does not report every change, nor any deletion."""

from datetime import datetime, timedelta

from services.domain.backoff import FOLLOWED_FOR
from services.domain.orders import CANCELLED, DELETED, PAID, OrderRecord

SHORTEST_WAIT = timedelta(minutes=5)
LONGEST_WAIT_IF_UNREADABLE = timedelta(hours=1)
LONGEST_WAIT_IF_WATCHED = timedelta(days=1)
WAIT_IF_SETTLED = timedelta(days=30)


def next_reading(
    order: OrderRecord, unchanged_since: datetime, now: datetime
) -> tuple[bool, datetime | None]:
    """Whether the order is watched, and when to read it next. The wait grows with its age.

    A watched order is one that may well change, and is read before the settled ones.
    """
    if order.status == DELETED:
        return False, None
    if order.problem:
        return True, now + _within(now - unchanged_since, LONGEST_WAIT_IF_UNREADABLE)
    age = now - max(filter(None, (order.created_at, order.paid_at, order.refunded_at)))
    if age < FOLLOWED_FOR or order.refunded or order.status not in PAID | CANCELLED:
        return True, now + _within(age, LONGEST_WAIT_IF_WATCHED)
    return False, now + WAIT_IF_SETTLED


def _within(wait: timedelta, longest: timedelta) -> timedelta:
    return min(max(wait, SHORTEST_WAIT), longest)
