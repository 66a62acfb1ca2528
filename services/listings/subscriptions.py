"""Subscriptions with their dunning."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection

from services.desk import Desk
from services.domain.objects import Kind
from services.listings.picking import Row, object_rows


def subscription_rows(desk: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    return object_rows(Kind.SUBSCRIPTION, "period", desk, connection, at)
