"""The orders that may have been paid unseen in a blind spot."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import and_, false, or_, select

from services.state.coverage.blind_spots import BlindSpot, Remedy
from services.state.reconciliation.model import Result
from services.store.rows import AnySelect, of_account
from services.store.tables.comparisons import comparisons

# An order is listed if it was placed up to this long before. Older ones are seldom paid, and
# the step that settles the blind spot finds those too.
PAID_WITHIN = timedelta(days=3)


def unchecked_orders(spots: Sequence[BlindSpot]) -> AnySelect:
    """Rows of `comparisons`, oldest first."""
    order = comparisons.c
    periods = [
        and_(
            of_account(comparisons, spot.account),
            order.happened_at >= spot.started_at - PAID_WITHIN,
            *([order.created_at <= spot.ended_at] if spot.ended_at else []),
            or_(order.paid_at.is_(None), order.paid_at >= spot.started_at),
            or_(
                order.attempts_known.is_(False),
                order.answered_at.is_(None),
                order.answered_at < (spot.ended_at or spot.started_at),
            ),
        )
        for spot in spots
        if spot.remedy is not Remedy.WAIT
    ]
    return (
        select(comparisons)
        .where(order.result == Result.UNCHECKED, order.shop_status.is_not(None))
        .where(order.taken.is_(None), ~order.other_method, or_(false(), *periods))
        .order_by(order.created_at, order.key)
    )
