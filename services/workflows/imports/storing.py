"""Stores an import's rows as one batch, with its audit entry."""

from collections.abc import Callable, Iterable

from sqlalchemy import Connection, Table, select

from services.core.access import audit
from services.core.desk import Desk
from services.domain.actors import Actor
from services.domain.errors import InputError
from services.domain.text import storable
from services.store.facts.batches import OLDEST_FIRST, Batch, Source, write_batch
from services.store.facts.filters import counting, rows_id
from services.store.rows import AnyRow, Values
from services.store.tables.facts import batches
from services.workflows.imports.options import ImportOptions


def new_batch(
    desk: Desk, actor: Actor, account: str, source: Source, digest: str, options: ImportOptions
) -> Batch:
    desk.account(account)
    now = desk.clock()
    as_of, start, end = options.as_of or now, options.complete_from, options.complete_to
    if as_of > now:
        raise InputError(
            "The time of the export is in the future. Correct Exported at "
            "(on the command line, --as-of)."
        )
    if (start is None) != (end is None):
        raise InputError(
            "Give both ends of the complete period "
            "(on the command line, --complete-from and --complete-to)."
        )
    if start and end:
        # A file cannot know of what happened after it was exported.
        end = min(end, as_of)
        if start > end:
            raise InputError(
                "The complete period must begin before it ends, and before the export."
            )
    return Batch(
        account,
        source.value,
        digest,
        as_of,
        start,
        end,
        storable(actor.name),
        now,
        shop=options.shop,
    )


def publish(
    desk: Desk,
    actor: Actor,
    batch: Batch,
    table: Table,
    rows: Iterable[Values],
    also: Callable[[Connection], None] | None = None,
) -> int:
    """Stores the rows and returns their number. `also` runs in the publishing transaction."""

    def on_publish(connection: Connection, written: int) -> None:
        if also:
            also(connection)
        audit_import(desk, connection, actor, batch, written)

    return write_batch(desk.db, batch, table, rows, on_publish)


def last_import(connection: Connection, batch: Batch) -> AnyRow | None:
    """The last import for the batch's account, source and shop that is not withdrawn."""
    query = (
        select(*batches.c["digest", "as_of", "complete_from", "complete_to", "row_count"])
        .add_columns(rows_id().label("rows_id"))
        .filter_by(account=batch.account, source=batch.source, shop=batch.shop)
        .where(counting())
        .order_by(*(column.desc() for column in OLDEST_FIRST))
    )
    return connection.execute(query.limit(1)).first()


def audit_import(
    desk: Desk, connection: Connection, actor: Actor, batch: Batch, rows: int, **more: object
) -> None:
    audit.record(
        desk,
        connection,
        actor,
        "import",
        batch.account,
        id=batch.id,
        source=batch.source,
        rows=rows,
        digest=batch.digest,
        shop=batch.shop,
        as_of=batch.as_of,
        complete_from=batch.complete_from,
        complete_to=batch.complete_to,
        **more,
    )
