"""Imports are written in short chunks under a batch id, and published by one marker row."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, Table, bindparam, exists, func, or_, select

from services.domain.spans import Spans
from services.store.database import Database
from services.store.rows import Values, as_values, chunks, insert, inserting, new_id
from services.store.tables.facts import batches
from services.store.tables.work import backlogs
from services.store.types import EPOCH

CHUNK_ROWS = 2000


class Source(StrEnum):
    ORDERS_FILE = "orders_file"
    SHOP = "shop"
    # The shop's order has another id now: what was said under this one no longer counts.
    RENAMED = "renamed"
    CHECKOUT = "checkout"
    DELIVERY_LOG = "delivery_log"
    STATEMENT = "statement"
    HISTORY = "history"


@dataclass(frozen=True)
class Batch:
    account: str
    source: str
    # Of the content and options: the same import is not published twice.
    digest: str
    as_of: datetime
    complete_from: datetime | None
    complete_to: datetime | None
    by: str
    at: datetime


def published(table: Table) -> ColumnElement[bool]:
    """The rows of a fact table that count."""
    return or_(table.c.batch_id.is_(None), exists().where(batches.c.id == table.c.batch_id))


def is_published(connection: Connection, batch: Batch) -> bool:
    same = select(batches.c.id).filter_by(
        account=batch.account, source=batch.source, digest=batch.digest
    )
    return connection.scalar(same) is not None


def write_batch(
    database: Database,
    batch: Batch,
    table: Table,
    rows: Iterable[Values],
    on_publish: Callable[[Connection, int], None] | None = None,
) -> int | None:
    """The number of rows, or None if this batch was published before.

    If `rows` raises, nothing is published. `on_publish` runs in the marker's transaction.
    """
    with database.read() as connection:
        if is_published(connection, batch):
            return None
    batch_id, written = new_id(), 0
    for chunk in chunks(rows, CHUNK_ROWS):
        labelled = [{**row, "account": batch.account, "batch_id": batch_id} for row in chunk]
        with database.write() as connection:
            insert(connection, table, labelled)
        written += len(chunk)
        database.give_way()
    with database.write() as connection:
        marker = inserting(connection, batches).on_conflict_do_nothing().returning(batches.c.id)
        if not connection.scalar(marker, as_values(batch, id=batch_id, row_count=written)):
            return None
        start = {"step": 0, "after_kind": "", "after_key": ""}
        insert(connection, backlogs, [{"batch_id": batch_id, "account": batch.account, **start}])
        if on_publish:
            on_publish(connection, written)
    return written


_OF_A_SOURCE = batches.c.account == bindparam("account"), batches.c.source == bindparam("source")
_SPANS = (
    select(batches.c.complete_from, func.max(batches.c.complete_to))
    .where(*_OF_A_SOURCE, batches.c.complete_from.is_not(None))
    .group_by(batches.c.complete_from)
)
_COMPLETE_UNTIL = select(func.max(batches.c.complete_to)).where(*_OF_A_SOURCE)


def complete_spans(connection: Connection, account: str, *sources: Source) -> Spans:
    found: list[tuple[datetime, datetime]] = []
    for source in sources:
        if source != Source.SHOP:
            spans = connection.execute(_SPANS, {"account": account, "source": source})
            found += [(start, end) for start, end in spans]
        # Each sync covers all time before it, and there is one every few minutes: read the last.
        elif synced_at := complete_until(connection, account, source):
            found.append((EPOCH, synced_at))
    return Spans(tuple(found))


def complete_until(connection: Connection, account: str, source: Source) -> datetime | None:
    of = {"account": account, "source": source}
    until: datetime | None = connection.scalar(_COMPLETE_UNTIL, of)
    return until
