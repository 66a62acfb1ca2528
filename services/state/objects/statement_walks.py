"""What a complete statement changes by not naming it, when it is imported or withdrawn."""

from datetime import datetime

from sqlalchemy import ColumnElement, and_, exists

from services.domain.objects import ON_STATEMENTS, Phase
from services.state.coverage.sources import BOOKING_LAG
from services.store.rows import of_account
from services.store.tables.state import bookings, objects

# The columns of a subject's kind and id, and which rows to take.
Walk = tuple[ColumnElement[str], ColumnElement[str], ColumnElement[bool]]


def unnamed_by_statement(account: str, batch_id: str, start: datetime, end: datetime) -> list[Walk]:
    """Other files' rows of that time, then the money that no statement has."""
    row = bookings.c
    of_other_files = and_(
        of_account(bookings, account), row.booked_at.between(start, end), row.batch_id != batch_id
    )
    return [
        (row.kind, row.row_id, of_other_files),
        (objects.c.kind, objects.c.object_id, _unbooked(account, start, end)),
    ]


def _unbooked(account: str, start: datetime, end: datetime) -> ColumnElement[bool]:
    """The objects whose money no statement has, and one of that time could."""
    row, state = bookings.c, objects.c
    return and_(
        of_account(objects, account),
        state.kind.in_(ON_STATEMENTS),
        state.happened_at.between(start - BOOKING_LAG, end),
        state.phase == Phase.SUCCEEDED,
        ~exists().where(
            row.object_id == state.object_id,
            row.kind == state.kind,
            of_account(bookings, account),
            row.moved,
        ),
    )
