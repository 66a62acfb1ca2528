"""Which reading of a body counts. A newer parser adds a row only where it reads differently."""

from collections.abc import Collection, Iterator

from sqlalchemy import Connection, exists, func, select

from services.store.rows import AnyRow, where_in
from services.store.tables.facts import events, observations

_event, _observation = events.alias("newer_event"), observations.alias("newer_observation")

# `reread_at` is named so that the small index of the rows that have one is used.
LATEST_EVENT = ~exists().where(
    _event.c.id == events.c.id, _event.c.parser > events.c.parser, _event.c.reread_at.is_not(None)
)

# The same for every reading of one observation, and in the order in which those were made.
FIRST_OBSERVATION_ID = func.coalesce(observations.c.first_id, observations.c.id)

LATEST_OBSERVATION = ~exists().where(
    _observation.c.first_id == FIRST_OBSERVATION_ID, _observation.c.id > observations.c.id
)


def earlier_readings(connection: Connection, event_ids: Collection[str]) -> Iterator[AnyRow]:
    """The identity and variant that these events had before they were read again."""
    reread = select(events.c.id).where(events.c.reread_at.is_not(None))
    ids = {row.id for row in where_in(connection, reread, events.c.id, event_ids)}
    superseded = select(*events.c["identity", "variant"]).where(~LATEST_EVENT)
    return where_in(connection, superseded, events.c.id, ids)
