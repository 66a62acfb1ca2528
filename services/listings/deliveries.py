"""Deliveries in both directions."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection

from services.deliveries.queries import deliveries_query
from services.desk import Desk
from services.listings.picking import Row, pick


def delivery_rows(_: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    keys = (
        "account event_type object_id status state basis estimated attempts next_retry_at "
        "recovered stored started_at fails_at"
    )
    for row in pick(connection, deliveries_query(at), keys):
        yield {"direction": "inbound"} | row
