"""Telling people, through Apprise, what cannot wait until they open the dashboard."""

from services.admin.alerts.loops import watchdog_loops
from services.state.outbox import raise_alert

__all__ = ["raise_alert", "watchdog_loops"]
