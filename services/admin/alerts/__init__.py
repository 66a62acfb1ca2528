"""Telling people, through Apprise, what cannot wait until they open the dashboard."""

from services.admin.alerts.loops import watchdog_loops

__all__ = ["watchdog_loops"]
