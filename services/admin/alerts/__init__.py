"""Telling people, through Apprise, what cannot wait until they open the dashboard."""

from services.admin.alerts.lanes import watchdog_lanes
from services.state.outbox import raise_alert

__all__ = ["raise_alert", "watchdog_lanes"]
