"""Reading stored bodies again after a provider's parser has changed."""

from services.state.projection.rereading.progress import (
    accounts_to_reread,
    look_for_older_readings,
    reread_next,
)

__all__ = ["accounts_to_reread", "look_for_older_readings", "reread_next"]
