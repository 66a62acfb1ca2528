"""A row of a provider's own delivery log."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(slots=True)
class LogRecord:
    event_type: str
    object_id: str
    succeeded: bool
    triggered_at: datetime
    next_retry_at: datetime | None = None
    notify_url: str | None = None
    http_response: str | None = None
