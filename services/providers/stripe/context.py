"""What a reader of Stripe's objects needs to know besides the object itself."""

from dataclasses import dataclass, field
from datetime import datetime

from services.providers.wire import Fields


@dataclass(frozen=True, slots=True)
class Context:
    order_id_field: str
    # The other fields describe the event that carried the object. An API's answer has none.
    event_type: str | None = None
    event_at: datetime | None = None
    # The values that the event's change replaced.
    previous: Fields = field(default_factory=lambda: Fields({}))

    def time_if(self, *event_types: str) -> datetime | None:
        """The event's time, if it is one that announces the object's present status.

        Stripe's objects do not say when their status changed, and other events come any time later.
        """
        return self.event_at if self.event_type in event_types else None
