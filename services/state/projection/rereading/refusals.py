"""New readings of refused requests. They are only claims, so they are changed in place."""

from functools import partial
from typing import Any

from sqlalchemy import Connection, select

from services.core.desk import Desk
from services.domain.objects import Ref
from services.providers.base import Provider
from services.receiver.quarantine import claim_values
from services.state.projection.rereading.chunk import CHUNK_ROWS, Chunk, keeping_last_reading
from services.store.dirty import mark_dirty
from services.store.facts.bodies import Body
from services.store.rows import AnyRow
from services.store.tables.quarantine import refusals


def read_refusals(desk: Desk, connection: Connection, provider: Provider, after: str) -> Chunk:
    """A refusal and its accepted retry are one delivery only while their identities agree."""
    kept = select(refusals).where(refusals.c.account == provider.name, refusals.c.digest > after)
    rows = connection.execute(kept.order_by(refusals.c.digest).limit(CHUNK_ROWS)).all()
    changes = []
    for row in rows:
        with keeping_last_reading(row.digest):
            claim = claim_values(provider, Body.open(desk.keyring, row.sealed, row.digest).content)
            if any(getattr(row, name) != value for name, value in claim.items()):
                changes.append((row, claim))
    end = rows[-1].digest if rows else after
    return Chunk(end, len(rows) < CHUNK_ROWS, partial(_store, changes))


def _store(changes: list[tuple[AnyRow, dict[str, Any]]], connection: Connection) -> bool:
    for row, claim in changes:
        this = refusals.update().filter_by(account=row.account, digest=row.digest)
        connection.execute(this.values(claim))
        named = (Ref(row.kind, row.object_id), Ref(claim["kind"], claim["object_id"]))
        mark_dirty(connection, row.account, [ref for ref in named if ref.id])
    return True
