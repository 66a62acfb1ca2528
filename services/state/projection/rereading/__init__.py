"""Reading stored bodies again after a provider's parser has changed."""

from services.state.projection.rereading.progress import look_for_older_readings, reread_next

__all__ = ["look_for_older_readings", "reread_next"]
