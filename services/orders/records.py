"""Reading the stored records of orders."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from services.domain.orders import OrderRecord
from services.store.batches import published
from services.store.finding import finder
from services.store.rows import columns_for
from services.store.tables.facts import order_records


@dataclass(slots=True)
class StoredRecord:
    id: int
    source: str
    as_of: datetime
    batch_id: str | None
    record: OrderRecord


_records_of = finder(
    select(
        *order_records.c["id", "source", "as_of", "batch_id"],
        *columns_for(order_records, OrderRecord),
    )
    .where(published(order_records))
    .order_by(order_records.c.as_of, order_records.c.id),
    order_records.c.order_id,
)


def load_records(
    connection: Connection, account: str, order_ids: Collection[str]
) -> dict[str, list[StoredRecord]]:
    """By order id, oldest first."""
    found = defaultdict(list)
    for id_, source, as_of, batch_id, *values in _records_of(connection, account, order_ids):
        record = OrderRecord(*values)
        found[record.order_id].append(StoredRecord(id_, source, as_of, batch_id, record))
    return dict(found)
