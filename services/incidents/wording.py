"""An incident in words."""

from collections.abc import Collection

from services.coverage.gaps import GapKind
from services.domain.text import Message, msg


def headline(kinds: Collection[str]) -> Message:
    """The sign that explains the others."""
    if GapKind.RESTORE in kinds:
        return msg("Restored from a backup")
    if GapKind.DOWNTIME in kinds:
        return msg("Receiver down")
    if GapKind.REFUSALS in kinds:
        return msg("Requests refused")
    return msg("Silence while payments are pending")
