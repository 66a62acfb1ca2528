"""Deliveries in both directions."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection

from services.core.desk import Desk
from services.state.deliveries.model import Basis, State
from services.state.deliveries.queries import deliveries_query
from services.state.outbox.queries import OnwardFilter, onward_query
from services.workflows.listings.picking import Row, pick


def delivery_rows(_: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    keys = (
        "account event_type object_id status state basis estimated attempts next_retry_at "
        "recovered stored started_at fails_at"
    )
    for row in pick(connection, deliveries_query(at), keys):
        yield {"direction": "inbound"} | row
    keys = (
        "account event_type object_id status state attempts next_retry_at started_at=queued_at "
        "fails_at=gives_up_at"
    )
    exact = {"basis": Basis.OBSERVED.value, "estimated": False, "recovered": False, "stored": True}
    for row in pick(connection, onward_query(OnwardFilter()), keys):
        if row["state"] != State.RETRYING:
            row["fails_at"] = None
        yield {"direction": "onward"} | row | exact
