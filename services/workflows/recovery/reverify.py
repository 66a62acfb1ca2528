"""Judging refused requests again with today's keys."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from sqlalchemy import select

from services.core.access import audit
from services.core.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.objects import Ref
from services.domain.provenance import Origin
from services.providers.base import Provider
from services.providers.webhooks import ReceiptVerdict
from services.receiver.admission import Arrival, admit
from services.receiver.recording import record_arrivals
from services.store.dirty import REFUSALS, lock_account, mark_dirty
from services.store.facts.bodies import Body
from services.store.rows import AnyRow, chunks
from services.store.tables.quarantine import refusals

CHUNK = 200


@dataclass
class Reverified:
    accepted: int = 0
    # How many of those were new. A provider's retries bring one notification several times.
    new: int = 0
    still_refused: Counter[str] = field(default_factory=Counter)


def reverify(desk: Desk, actor: Actor) -> Reverified:
    """A signature's time is judged against the request's arrival. It is safe to repeat."""
    actor.require_named(Role.SUPPORT)
    result = Reverified()
    for provider in desk.accounts.values():
        for rows in _still_refused(desk, provider.name):
            genuine = {}
            for row in rows:
                body = Body.open(desk.keyring, row.sealed, row.digest)
                accounts = desk.accounts.values()
                judged = admit(accounts, provider, body.headers, body.content, row.first_at)
                if isinstance(judged, Arrival):
                    genuine[row.digest] = replace(judged, origin=Origin.REVERIFIED)
                else:
                    result.still_refused[judged.reason] += 1
            verdicts = _accept(desk, actor, provider, genuine) if genuine else []
            result.accepted += len(verdicts)
            result.new += verdicts.count(ReceiptVerdict.STORED)
    return result


def _still_refused(desk: Desk, account: str) -> Iterator[list[AnyRow]]:
    """Yields the oldest first, so that an event keeps the time of its first attempt."""
    waiting = select(refusals).filter_by(account=account, accepted_at=None)
    in_order = waiting.with_only_columns(refusals.c.digest).order_by(refusals.c.first_at)
    with desk.db.read() as connection:
        digests = list(connection.scalars(in_order))
    for chunk in chunks(digests, CHUNK):
        with desk.db.read() as connection:
            rows = connection.execute(waiting.where(refusals.c.digest.in_(chunk))).all()
        yield sorted(rows, key=lambda row: row.first_at)


def _accept(
    desk: Desk, actor: Actor, provider: Provider, genuine: dict[str, Arrival]
) -> list[ReceiptVerdict]:
    """Stores the requests, except those that someone else has accepted meanwhile."""
    waiting = (
        select(*refusals.c["digest", "kind", "object_id"])
        .filter_by(account=provider.name, accepted_at=None)
        .where(refusals.c.digest.in_(genuine))
    )
    accepting = refusals.update().filter_by(account=provider.name).values(accepted_at=desk.clock())
    with desk.db.write() as connection:
        lock_account(connection, provider.name)
        ours = {row.digest: row for row in connection.execute(waiting).all()}
        if not ours:
            return []
        # To avoid a deadlock, lock in the receiver's order: events, then refusals by digest.
        arrivals = [arrival for digest, arrival in genuine.items() if digest in ours]
        verdicts = record_arrivals(connection, desk.keyring, arrivals)
        for digest in sorted(ours):
            connection.execute(accepting.filter_by(digest=digest))
        claimed = [Ref(row.kind, row.object_id) for row in ours.values() if row.object_id]
        mark_dirty(connection, provider.name, [*claimed, REFUSALS])
        audit.record(desk, connection, actor, "reverify", provider.name, accepted=len(ours))
    desk.db.give_way()
    return verdicts
