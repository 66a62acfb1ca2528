"""Reading deliveries, as they stand at a time."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, case, null, or_, select, type_coerce

from services.deliveries.model import State
from services.store.rows import AnySelect
from services.store.tables.state import deliveries
from services.store.types import Instant


def state_at(at: datetime) -> ColumnElement[str]:
    return case((deliveries.c.fails_at <= at, State.FAILED.value), else_=deliveries.c.state)


def deliveries_query(at: datetime) -> AnySelect:
    """Newest first. One that has failed by running out of time is an estimate."""
    timed_out = deliveries.c.fails_at <= at
    next_retry_at = case((timed_out, null()), else_=deliveries.c.next_retry_at)
    judged: dict[str, ColumnElement[Any]] = {
        "state": state_at(at),
        "estimated": or_(deliveries.c.estimated, deliveries.c.fails_at.is_not(None) & timed_out),
        "next_retry_at": type_coerce(next_retry_at, Instant),
    }
    columns = [judged.get(column.name, column).label(column.name) for column in deliveries.c]
    return select(*columns).order_by(deliveries.c.started_at.desc(), deliveries.c.object_id)
