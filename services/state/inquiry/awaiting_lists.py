"""Marks the keys dirty whose state waited for a list, once more of that list has been read."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, exists, or_, select

from services.domain.objects import ON_STATEMENTS, Kind, Phase, Ref
from services.domain.provenance import StatusSource
from services.providers.base import Provider
from services.providers.lists import EVENTS, STATEMENT
from services.state.coverage.lists import CLOCK_SKEW, EVENT_LAG
from services.state.coverage.sources import BOOKING_LAG
from services.state.reconciliation.model import Result
from services.store.account_groups import of_group
from services.store.dirty import ORDER, mark_dirty
from services.store.rows import of_account
from services.store.tables.comparisons import comparisons
from services.store.tables.facts import observations
from services.store.tables.state import bookings, objects


def revisit_after_list(
    connection: Connection, provider: Provider, name: str, since: datetime, began_at: datetime
) -> None:
    """`since` is the earliest time that is newly covered, and history ends at `began_at`."""
    account, is_history = provider.name, since <= began_at
    explains_history = name == Kind.CHARGEBACK or any(
        each.ties_payments for each in provider.lists if each.name == name
    )
    if name in {provider.payment_kind, Kind.REFUND, EVENTS} or (is_history and explains_history):
        mark_dirty(connection, account, _orders(connection, account, since, is_history=is_history))
    if name == STATEMENT:
        mark_dirty(connection, account, _on_statements(connection, account, since))
    elif name == provider.payment_kind and is_history:
        mark_dirty(connection, account, _refunds_without_payment(connection, account))


def _orders(
    connection: Connection, account: str, since: datetime, *, is_history: bool
) -> Iterator[Ref]:
    """The undecided comparisons that may be decided now, at any account that shares the orders.

    A shop can have many that another account leaves undecided, so each turn takes only new ones.
    """
    row = comparisons.c
    undecided = row.attempts_known.is_(False) | row.in_doubt
    if not is_history:
        # An old order can have a new refund, which is a doubt that a list settles.
        awaits_refund = row.in_doubt & row.by_statement
        newly = since - EVENT_LAG - CLOCK_SKEW
        # With no time of payment, an order counts as paid when the shop showed it so.
        seen_paid = row.booked & row.paid_at.is_(None) & (row.shop_as_of >= newly)
        undecided &= (row.happened_at >= newly) | seen_paid | awaits_refund
    waiting = select(row.key).where(
        or_(row.result == Result.UNCHECKED, row.result == Result.MISMATCHED),
        of_group(comparisons, account),
        undecided,
    )
    return (Ref(ORDER, key) for key in connection.scalars(waiting).all())


def _refunds_without_payment(connection: Connection, account: str) -> Iterator[Ref]:
    """Their payments are older than the list's start, so each has to be asked about."""
    orphans = select(*objects.c["kind", "object_id"]).where(
        objects.c.kind == Kind.REFUND, of_account(objects, account), objects.c.comparison.is_(None)
    )
    return (Ref(*row) for row in connection.execute(orphans))


def _on_statements(connection: Connection, account: str, since: datetime) -> list[Ref]:
    """The objects that the statement should have by now, and the files' rows that it replaces."""
    row, state = bookings.c, objects.c
    is_listed = exists().where(
        observations.c.object_id == state.object_id,
        of_account(observations, account),
        observations.c.source == StatusSource.STATEMENT,
        observations.c.batch_id.is_(None),
    )
    unbooked = select(state.kind, state.object_id).where(
        state.kind.in_(ON_STATEMENTS),
        state.happened_at >= since - BOOKING_LAG,
        of_account(objects, account),
        state.phase == Phase.SUCCEEDED,
        ~is_listed,
    )
    of_files = select(row.kind, row.row_id).where(
        row.booked_at >= since, of_account(bookings, account), row.batch_id != "", ~row.dropped
    )
    return [Ref(*ref) for query in (unbooked, of_files) for ref in connection.execute(query)]
