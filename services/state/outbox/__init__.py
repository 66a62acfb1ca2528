"""What leaves paydesk for the shop: relayed notifications, and events about changes."""

from services.state.outbox.alerts import raise_alert
from services.state.outbox.events import announce

__all__ = ["announce", "raise_alert"]
