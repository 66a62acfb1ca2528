"""Periods in queries."""

from datetime import datetime

from sqlalchemy import ColumnElement, and_, true


def within(
    time: ColumnElement[datetime], start: datetime | None, end: datetime | None
) -> ColumnElement[bool]:
    """From `start` up to, but without, `end`. None is open."""
    return and_(time >= start if start else true(), time < end if end else true())
