"""Telling people, through Apprise, what cannot wait until they open the dashboard."""

from services.alerts.lanes import watchdog_lanes
from services.outbox import raise_alert

__all__ = ["raise_alert", "watchdog_lanes"]
