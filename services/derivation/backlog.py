"""Walking through the subjects that a published batch affects, a few at a time."""

from sqlalchemy import ColumnElement, Connection, Text, literal, select, text, tuple_

from services.deliveries.model import Basis, State
from services.domain.objects import Ref
from services.store.batches import Source
from services.store.rows import AnyRow, AnySelect
from services.store.subjects import ORDER
from services.store.tables.comparisons import comparisons
from services.store.tables.facts import batches, log_records, observations, order_records
from services.store.tables.state import deliveries
from services.store.tables.work import backlogs


def take_from_backlog(connection: Connection, account: str, limit: int) -> list[Ref] | None:
    """The next subjects, or None if no batch is waiting. A published batch never changes."""
    oldest = (
        select(backlogs, *batches.c["source", "complete_from"])
        .join_from(backlogs, batches, batches.c.id == backlogs.c.batch_id)
        .where(backlogs.c.account == account)
        .order_by(backlogs.c.batch_id)
    )
    backlog = connection.execute(oldest.limit(1)).first()
    if backlog is None:
        return None
    walks = _walks(backlog)
    this = backlogs.c.batch_id == backlog.batch_id
    if backlog.step >= len(walks):
        connection.execute(backlogs.delete().where(this))
        return []
    subjects = [Ref(*row) for row in connection.execute(walks[backlog.step].limit(limit))]
    last = subjects[-1] if len(subjects) == limit else Ref("", "")
    step = backlog.step + (len(subjects) < limit)
    connection.execute(
        backlogs.update().where(this).values(step=step, after_kind=last.kind, after_key=last.id)
    )
    return subjects


def _walks(backlog: AnyRow) -> list[AnySelect]:
    """What the batch names; then, if it is complete, what it changes by not naming it."""

    def orders(key: ColumnElement[str]) -> AnySelect:
        return select(literal(ORDER, Text), key).where(key > backlog.after_key).order_by(key)

    def objects(kind: ColumnElement[str], id_: ColumnElement[str]) -> AnySelect:
        after = tuple_(kind, id_) > (backlog.after_kind, backlog.after_key)
        return select(kind, id_).where(after).order_by(kind, id_)

    # Spelt as in its partial index, which is not used otherwise.
    unnamed = orders(comparisons.c.key).where(
        comparisons.c.account == backlog.account, text("awaits_import")
    )
    if backlog.source == Source.DELIVERY_LOG:
        table, named = log_records, objects(*log_records.c["kind", "object_id"])
        unnamed = objects(*deliveries.c["kind", "object_id"]).where(
            deliveries.c.account == backlog.account,
            deliveries.c.state != State.DELIVERED,
            deliveries.c.basis == Basis.INFERRED,
        )
    elif backlog.source == Source.STATEMENT:
        table, named = observations, objects(*observations.c["kind", "object_id"])
    else:
        table, named = order_records, orders(order_records.c.order_id)
    named = named.where(table.c.batch_id == backlog.batch_id)
    return [named, unnamed] if backlog.complete_from else [named]
