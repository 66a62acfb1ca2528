"""Whether an object's state is news, or the past that imports and inquiries bring to light."""

from datetime import datetime

from services.domain.provenance import Origin
from services.state.objects.facts import Event, Facts
from services.state.objects.state import ObjectState


def was_notified(state: ObjectState, facts: Facts) -> bool:
    """The provider sent this status to paydesk, or to a handler that passed it on."""
    return any(_is_live(event) and event.snapshot.status == state.status for event in facts.events)


def is_news(
    state: ObjectState, facts: Facts, since: datetime | None, known_at: datetime | None = None
) -> bool:
    """`since` is when listening began; `known_at`, when an earlier status of it was noted."""
    if was_notified(state, facts):
        return True
    imported = [event.snapshot for event in facts.events if not _is_live(event)]
    if any(snapshot.status == state.status for snapshot in imported):
        return False
    if any(_is_live(event) for event in facts.events):
        return True
    if since is None or state.happened_at < since:
        return False
    if imported or (state.created_at or state.happened_at) < since:
        return known_at is not None and state.happened_at > known_at
    return True


def _is_live(event: Event) -> bool:
    return event.origin != Origin.HISTORY or event.acknowledged_at is not None
