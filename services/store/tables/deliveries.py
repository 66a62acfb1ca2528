"""Counts of deliveries, incidents, and the work of recovering from them."""

from sqlalchemy import Index, Integer

from services.store.tables.base import key, optional, required, state_table, work_table
from services.store.types import Instant

# Nearly every delivery is delivered, so those are counted as they change.
delivered_counts = state_table(
    "delivered_counts",
    key("quarter", Instant),
    key("account"),
    key("event_type"),
    required("delivered", Integer),
    Index("delivered_counts_account", "account", "quarter"),
)

# Gaps in an account's notifications that neither heartbeats nor refusals show.
recorded_gaps = work_table(
    "recorded_gaps",
    key("account"),
    key("started_at", Instant),
    key("kind"),
    optional("ended_at", Instant),
)

incidents = work_table(
    "incidents",
    key("id"),
    key("account"),
    required("started_at", Instant),
    optional("ended_at", Instant),
    required("affected", Integer),
    # The end for which everything open has been inquired about.
    optional("inquired_for", Instant),
)

incident_signs = work_table(
    "incident_signs",
    key("account"),
    key("started_at", Instant),
    key("kind"),
    optional("ended_at", Instant),
    required("incident_id"),
    # A delivery that began later and failed all the same has a cause of its own.
    optional("explains_until", Instant),
    Index("incident_signs_incident", "incident_id"),
)

# A request to recover many deliveries. Its inquiries carry its id as their run.
recoveries = work_table(
    "recoveries",
    key("id"),
    required("requested_at", Instant),
    required("planned", Integer),
    # Objects that the provider cannot be asked about.
    required("unaskable", Integer),
)
