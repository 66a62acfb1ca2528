"""The column names and status words that a delivery log may use."""

from services.domain.text import msg
from services.workflows.imports.reading.headers import Column

COLUMNS = (
    Column("event_type", msg("Event type"), ("Event",), required=True),
    Column("status", msg("Status"), required=True),
    Column("order_id", msg("Order id"), ("object_id",), required=True),
    Column("notify_url", msg("Notify URL")),
    Column("triggered_at", msg("Triggered at"), required=True),
    Column("next_retry", msg("Next retry"), ("Next retry at", "Next retry time")),
    Column("http_response", msg("HTTP response")),
)

# Whether each status means that the notification was delivered.
STATUS_WORDS = {"success": True, "failed": False}
