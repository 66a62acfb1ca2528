"""What the provider's list of events says of those that have not arrived."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from services.state.deliveries.model import MissedEvent
from services.store.rows import columns_for, finder
from services.store.tables.lists import missed_events

_rows_of = finder(
    select(*columns_for(missed_events, MissedEvent)).order_by(missed_events.c.id),
    missed_events.c.identity,
)


def load_missed(
    connection: Connection, account: str, identities: Collection[str]
) -> dict[str, MissedEvent]:
    """The latest word on each of these events, by identity."""
    return {row.identity: MissedEvent(*row) for row in _rows_of(connection, account, identities)}
