"""Giving up the ids that orders had before the shop's settings changed."""

from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select

from services.derivation import catch_up
from services.desk import Desk
from services.domain.actors import SYSTEM
from services.domain.orders import OrderRecord
from services.imports.orders import order_values
from services.objects.state import objects_by
from services.reconciliation.sides import load_orders
from services.store.batches import Batch, Source, write_batch
from services.store.rows import chunks, new_id
from services.store.tables.facts import order_records

CHUNK = 1000


@dataclass
class Listing:
    """What a reading of the shop has shown of the orders that were synced before it."""

    unlisted: set[str] = field(default_factory=set)
    likenesses: set[int] = field(default_factory=set)

    def add(self, record: OrderRecord) -> None:
        self.unlisted.discard(record.order_id)
        if self.unlisted:
            self.likenesses.add(_likeness(record))


def begin_listing(desk: Desk, account: str) -> Listing:
    """For a reading of all orders."""
    synced = select(order_records.c.order_id).filter_by(account=account, source=Source.SHOP)
    with desk.db.read() as connection:
        return Listing(set(connection.scalars(synced.execution_options(yield_per=CHUNK))))


def give_up_old_ids(desk: Desk, account: str, listing: Listing, as_of: datetime) -> None:
    """Only where the order is there under another id, and no money hangs on the old one."""
    # A payment that names no order moves to the new id first.
    catch_up(desk)
    for ids in chunks(sorted(listing.unlisted), CHUNK):
        with desk.db.read() as connection:
            orders = load_orders(connection, desk.account(account), ids)
            paid = {
                state.comparison for state in objects_by(connection, account, "comparison", ids)
            }
        renamed = [
            OrderRecord(old.order_id, old.status, old.amount, old.currency, old.created_at)
            for old in (order.record for order in orders.values())
            if old.order_id not in paid and _likeness(old) in listing.likenesses
        ]
        if renamed:
            source = Source.RENAMED
            batch = Batch(account, source, new_id(), as_of, None, None, SYSTEM.name, desk.clock())
            rows = order_values(desk.keyring, source, as_of, renamed)
            write_batch(desk.db, batch, order_records, rows)


def _likeness(record: OrderRecord) -> int:
    """A hash, as a large shop's would not fit in memory otherwise."""
    return hash((record.created_at, record.amount, record.currency))
