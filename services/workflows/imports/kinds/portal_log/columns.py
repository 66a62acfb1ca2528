"""The column names and status words that a delivery log may use."""

from services.domain.text import msg
from services.workflows.imports.reading.headers import ImportColumn

COLUMNS = (
    ImportColumn("event_type", msg("Event type"), ("Event",), required=True),
    ImportColumn("status", msg("Status"), required=True),
    ImportColumn("order_id", msg("Order id"), ("object_id",), required=True),
    ImportColumn("notify_url", msg("Notify URL")),
    ImportColumn("triggered_at", msg("Triggered at"), required=True),
    ImportColumn("next_retry", msg("Next retry"), ("Next retry at", "Next retry time")),
    ImportColumn("http_response", msg("HTTP response")),
)

# Whether each status means that the notification was delivered.
STATUS_WORDS = {"success": True, "failed": False}
