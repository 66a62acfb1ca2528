"""How far the providers' lists have been read, and what they said of events' deliveries."""

from sqlalchemy import BigInteger, Boolean, Index

from services.store.tables.base import fact_table, key, optional, required, work_table
from services.store.types import CodedMessage, Instant, Serial

list_positions = work_table(
    "list_positions",
    key("account"),
    key("name"),
    # The list is to be read from this time on.
    required("wanted_from", Instant),
    # What was created before this time is history, which has to be loaded.
    required("began_at", Instant),
    # How many items have been read.
    required("items_read", BigInteger),
    optional("failure", CodedMessage),
    # The earliest time that has become covered since the state last followed the list.
    optional("changed_from", Instant),
)

# Every item that was created in one of these spans has been read. Each includes both its ends.
listed_spans = work_table(
    "listed_spans",
    key("account"),
    key("name"),
    key("start_at", Instant),
    required("end_at", Instant),
)

# What the list of events said of one that should have arrived, and had not. The latest row counts.
missed_events = fact_table(
    "missed_events",
    key("id", Serial),
    required("account"),
    required("identity"),
    required("listed_at", Instant),
    required("sent_at", Instant),
    required("standing"),
    # Events of this type had arrived before, so the endpoint is known to be sent them.
    required("subscribed", Boolean),
    Index("missed_events_identity", "identity"),
)
