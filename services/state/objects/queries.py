"""Listing objects."""

from services.state.objects.state import select_objects
from services.store.rows import AnySelect
from services.store.tables.state import objects


def objects_query(kind: str) -> AnySelect:
    """Newest first."""
    newest_first = (objects.c.happened_at.desc(), objects.c.object_id)
    return select_objects().where(objects.c.kind == kind).order_by(*newest_first)
