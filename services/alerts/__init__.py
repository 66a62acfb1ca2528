"""Telling people, through Apprise, what cannot wait until they open the dashboard."""

from services.outbox import raise_alert

__all__ = ["raise_alert"]
