"""Lists everything that happened to an order or object, oldest first."""

from services.workflows.support.timeline.building import entries_of, timeline_of

__all__ = ["entries_of", "timeline_of"]
