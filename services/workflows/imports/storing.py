"""Records as a published batch, with its audit entry."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, Table, select

from services.core.access import audit
from services.core.desk import Desk
from services.domain.actors import SYSTEM, Actor
from services.domain.delivery_log import LogRecord
from services.domain.errors import InputError
from services.domain.objects import Snapshot
from services.domain.orders import OrderRecord
from services.domain.text import storable
from services.store.facts.batches import OLDEST_FIRST, Batch, Source, write_batch
from services.store.facts.filters import counting, rows_id
from services.store.rows import AnyRow, Values, new_id
from services.store.tables.facts import batches
from services.workflows.imports.options import ImportOptions
from services.workflows.imports.orders import Orders, order_values
from services.workflows.imports.portal_log import PortalLog
from services.workflows.imports.statements import Statement

Span = tuple[datetime, datetime]


def store_orders(
    desk: Desk,
    account: str,
    records: Iterable[OrderRecord],
    *,
    as_of: datetime | None = None,
    complete: Span | None = None,
    source: Source = Source.ORDERS_FILE,
    shop: str | None = None,
    actor: Actor = SYSTEM,
) -> int:
    batch = replace(_fresh_batch(desk, actor, account, source, as_of, complete), shop=shop)
    if shop:
        records = (replace(record, shop=shop) for record in records)
    rows = order_values(desk.keyring, source, batch.as_of, records)
    return publish(desk, actor, batch, Orders.table, rows)


def store_log(
    desk: Desk,
    account: str,
    records: Iterable[LogRecord],
    *,
    as_of: datetime | None = None,
    complete: Span | None = None,
    actor: Actor = SYSTEM,
) -> int:
    batch = _fresh_batch(desk, actor, account, PortalLog.source, as_of, complete)
    log = PortalLog(desk.account(account))
    rows = log.values(desk.keyring, batch.as_of, log.keep_texts(desk, records))
    return publish(desk, actor, batch, PortalLog.table, rows)


def store_statement(
    desk: Desk,
    account: str,
    records: Iterable[Snapshot],
    *,
    as_of: datetime | None = None,
    complete: Span | None = None,
    actor: Actor = SYSTEM,
) -> int:
    batch = _fresh_batch(desk, actor, account, Statement.source, as_of, complete)
    rows = Statement(desk.account(account)).values(desk.keyring, batch.as_of, records)
    return publish(desk, actor, batch, Statement.table, rows)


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


def _fresh_batch(
    desk: Desk,
    actor: Actor,
    account: str,
    source: Source,
    as_of: datetime | None,
    complete: Span | None,
) -> Batch:
    start, end = complete or (None, None)
    options = ImportOptions(as_of=as_of, complete_from=start, complete_to=end)
    return new_batch(desk, actor, account, source, new_id(), options)
