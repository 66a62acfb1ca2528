"""Inquiries that are waiting for their turn. Workers lease them, so each is made once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import (
    Connection,
    Dialect,
    Insert,
    Table,
    and_,
    bindparam,
    case,
    func,
    or_,
    select,
)

from services.domain.objects import Lookup, Ref
from services.state.passes import Question
from services.store.backends.bulk import insert_into, write_many
from services.store.leases import due_and_unleased, unleased
from services.store.rows import columns_for, columns_of, count
from services.store.tables.work import inquiries, runs

# A dead worker's inquiries wait this long. A live one renews its leases.
LEASE = timedelta(seconds=20)
# Anyone can send a request that claims an id, so such inquiries are few and slow.
MAX_CLAIMED_WAITING = 10_000


@dataclass(slots=True)
class Queued:
    account: str
    kind: str
    value: str
    by_request: bool
    due_at: datetime
    for_kind: str
    for_key: str
    claimed: bool
    run_id: str | None

    @property
    def lookup(self) -> Lookup:
        return Lookup(self.kind, self.value, self.by_request)

    @property
    def subject(self) -> Ref:
        return Ref(self.for_kind, self.for_key)


def enqueue(
    connection: Connection, account: str, questions: Iterable[Question], run_id: str | None = None
) -> None:
    """A question that is waiting already keeps the earlier of the two times."""
    questions = sorted((q for q in questions if not q.lookup.is_stand_in), key=lambda q: q.lookup)
    if any(question.claimed for question in questions):
        waiting = select(inquiries.c.value).filter_by(account=account, claimed=True)
        if count(connection, waiting) >= MAX_CLAIMED_WAITING:
            questions = [question for question in questions if not question.claimed]
    rows = [Queued(account, *q.lookup, q.due_at, *q.subject, q.claimed, run_id) for q in questions]
    write_many(connection, _merging, inquiries, columns_of(rows))


def _merging(dialect: Dialect, table: Table, _names: Sequence[str]) -> Insert:
    statement = insert_into(dialect, table)
    old, new = inquiries.c, statement.excluded
    merged = {
        "due_at": case((new.due_at < old.due_at, new.due_at), else_=old.due_at),
        "claimed": old.claimed & new.claimed,
        "run_id": func.coalesce(new.run_id, old.run_id),
    }
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=merged)


def due(
    connection: Connection, account: str, now: datetime, limit: int, *, claimed: bool
) -> list[Queued]:
    # A run names some objects twice, so none is asked about until it has named them all.
    planning = select(runs.c.id).where(runs.c.account == account, ~unleased(runs, now))
    planned = or_(inquiries.c.run_id.is_(None), inquiries.c.run_id.not_in(planning))
    query = (
        select(*columns_for(inquiries, Queued))
        .filter_by(account=account, claimed=claimed)
        .where(due_and_unleased(inquiries, now), planned)
        .order_by(inquiries.c.due_at)
        .limit(limit)
    )
    return [Queued(*row) for row in connection.execute(query)]


_KEYS = [key.name for key in inquiries.primary_key]
_THIS = and_(*(inquiries.c[name] == bindparam(f"this_{name}") for name in _KEYS))
_LEASE = inquiries.update().where(_THIS)
_REMOVE = inquiries.delete().where(_THIS).returning(*columns_for(inquiries, Queued))


def lease(connection: Connection, batch: Iterable[Queued], now: datetime) -> None:
    if rows := [_key_of(item) | {"leased_until": now + LEASE} for item in batch]:
        connection.execute(_LEASE, rows)


def finish(connection: Connection, batch: Iterable[Queued]) -> list[Queued]:
    """Each as it stands now: a run or a genuine event may have adopted it while it was made."""
    finished = []
    for item in batch:
        row = connection.execute(_REMOVE, _key_of(item)).first()
        finished.append(Queued(*row) if row else replace(item, run_id=None))
    return finished


def _key_of(item: Queued) -> dict[str, object]:
    return {f"this_{name}": getattr(item, name) for name in _KEYS}
