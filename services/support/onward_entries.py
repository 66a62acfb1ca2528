"""What paydesk sent on to the shop."""

from collections.abc import Iterator
from datetime import tzinfo

from sqlalchemy import Connection, select

from services.deliveries.model import State
from services.domain.clock import local_time
from services.domain.text import msg
from services.store.tables.onward import onward
from services.support.entry import Entry, Mood, Source, joined
from services.support.provider_entries import rows_about
from services.support.story import Story


def onward_entries(connection: Connection, story: Story, zone: tzinfo) -> Iterator[Entry]:
    """One entry for each message, at its last attempt."""
    for row in rows_about(connection, story, onward, select(onward).order_by(onward.c.number)):
        if row.state == State.DELIVERED:
            text, mood = msg("The shop accepted {type}", type=row.event_type), Mood.GOOD
        elif row.state == State.RETRYING:
            text, mood = msg("{type} is on its way to the shop", type=row.event_type), Mood.WAITING
        elif row.state == State.FAILED:
            text, mood = msg("{type} never reached the shop", type=row.event_type), Mood.BAD
        else:
            text, mood = msg("{type} was not sent to the shop", type=row.event_type), Mood.NEUTRAL
        detail = joined(
            msg("Attempts: {n}", n=row.attempts),
            None if row.state == State.DELIVERED else row.failure,
            row.due_at and msg("Next attempt {time}", time=local_time(row.due_at, zone)),
        )
        at = row.last_attempt_at or row.queued_at
        yield Entry(at, Source.ONWARD, row.object_id, text, detail, mood)
