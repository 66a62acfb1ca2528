"""Alerts, and their way to each channel."""

from sqlalchemy import BigInteger, Boolean, ForeignKeyConstraint, Integer

from services.store.tables.base import key, optional, partial_index, required, work_table
from services.store.types import CodedMessage, Instant, Json

alerts = work_table(
    "alerts",
    # Empty for an alert about paydesk itself.
    key("account"),
    key("key"),
    required("message", CodedMessage),
    optional("link", Json),
    required("raised_at", Instant),
    # Not yet handed to the channels.
    required("fresh", Boolean),
    partial_index("alerts_fresh", "raised_at", where="fresh"),
)

# An alert that a channel has yet to take.
unsent_alerts = work_table(
    "unsent_alerts",
    key("channel"),
    key("account"),
    key("key"),
    optional("tried_at", Instant),
    ForeignKeyConstraint(["account", "key"], ["alerts.account", "alerts.key"]),
)

alert_channels = work_table(
    "alert_channels",
    # A keyed hash of the URL, which is a secret.
    key("id"),
    # When it may next be used: after a lease, or the pause that groups alerts.
    required("free_at", Instant),
    # When the alerts that it did not take are tried again.
    optional("retry_at", Instant),
    # A retry that fails adds one, and one that works halves it.
    required("failures", Integer),
    optional("sent_at", Instant),
)

# How far each account's case history has been read for alerts.
alert_progress = work_table("alert_progress", key("account"), required("history_id", BigInteger))
