"""An incident in words."""

from collections.abc import Collection

from services.domain.text import Message, msg
from services.incidents.signs import SignKind


def headline(kinds: Collection[str]) -> Message:
    """The sign that explains the others."""
    if SignKind.DOWNTIME in kinds:
        return msg("Receiver down")
    if SignKind.REFUSALS in kinds:
        return msg("Requests refused")
    return msg("Silence while payments are pending")
