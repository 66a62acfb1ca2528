"""What refused requests claim about an order. Anyone can claim it, so it is shown, not believed."""

from dataclasses import dataclass

from sqlalchemy import Connection, exists, func, select

from services.domain.objects import Ref
from services.state.coverage.refusals import UNVERIFIED, is_denied
from services.store.rows import of_account
from services.store.tables.quarantine import refusals
from services.store.tables.state import objects
from services.workflows.support.story import Story

MAX_CLAIMED = 10


@dataclass(frozen=True)
class Claimed:
    """An object that only refused requests tie to the order."""

    ref: Ref
    # The provider says that it has no such object.
    denied: bool


def claimed_for(connection: Connection, story: Story) -> list[Claimed]:
    """The newest few, those that the provider has denied last."""
    if story.order_id is None:
        return []
    # Where something verified names the object's order, that holds.
    has_an_order = exists().where(
        *(refusals.c[key.name] == key for key in objects.primary_key),
        objects.c.order_id.is_not(None),
    )
    about = refusals.c["kind", "object_id", "account"]
    query = (
        select(*about, is_denied(refusals).label("denied"))
        .where(refusals.c.order_id == story.order_id, of_account(refusals, story.account))
        .where(refusals.c.object_id.is_not(None), refusals.c.reason.in_(UNVERIFIED), ~has_an_order)
        .group_by(*about)
        .order_by("denied", func.max(refusals.c.last_at).desc())
    )
    rows = connection.execute(query.limit(MAX_CLAIMED))
    return [Claimed(Ref(row.kind, row.object_id), row.denied) for row in rows]
