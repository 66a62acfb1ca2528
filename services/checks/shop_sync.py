"""Keeping a copy of the shop's orders current."""

from collections import defaultdict
from dataclasses import astuple
from datetime import datetime, timedelta
from hashlib import sha256

from sqlalchemy import select

from services.checks.renamed_orders import Listing, begin_listing, give_up_old_ids
from services.desk import Desk
from services.domain.actors import SYSTEM
from services.domain.errors import CouldNotCheck
from services.domain.orders import OrderRecord
from services.imports.orders import order_values
from services.store.batches import Batch, Source, published, write_batch
from services.store.duties import Duty
from services.store.rows import columns_for, new_id, of_account, where_in
from services.store.tables.facts import batches, order_records
from services.store.types import EPOCH

SHOP_SYNC = "shop sync"
EVERY = timedelta(minutes=5)
ORDERS_PER_BATCH = 1000


def shop_sync_duty(desk: Desk, account: str) -> Duty:
    return Duty(account, SHOP_SYNC, EVERY, lambda since: _sync(desk, account, since))


def _sync(desk: Desk, account: str, since: datetime | None) -> None:
    began = desk.clock()
    if not _read_alike_before(desk, account):
        since = None
    orders: dict[str, list[OrderRecord]] = {}
    listing = Listing() if since else begin_listing(desk, account)
    try:
        for shop in desk.shops_of(account):
            # Record by record: grouping would read ahead, and lose an order to a failure.
            current = None
            for record in shop.changed_orders(since):
                if record.order_id != current:
                    if len(orders) >= ORDERS_PER_BATCH:
                        store_shop_orders(desk, account, orders, began)
                        orders = {}
                    current = record.order_id
                    orders[current] = []
                    listing.add(record)
                orders[record.order_id].append(record)
    except CouldNotCheck:
        # What was read is true; only the claim to have everything is not.
        store_shop_orders(desk, account, orders, began)
        raise
    if listing.unlisted:
        # Before the claim to have everything, so that it is done again if it is cut short.
        store_shop_orders(desk, account, orders, began)
        give_up_old_ids(desk, account, listing, began)
        orders = {}
    store_shop_orders(desk, account, orders, began, complete=True)


def store_shop_orders(
    desk: Desk,
    account: str,
    orders: dict[str, list[OrderRecord]],
    as_of: datetime,
    *,
    complete: bool = False,
) -> None:
    """Only orders that differ from what is known: syncs overlap."""
    known = _newest_records(desk, account, set(orders))
    changed = [
        record
        for order_id, records in orders.items()
        if known[order_id] != set(map(astuple, records))
        for record in records
    ]
    if changed or complete:
        start, end = (EPOCH, as_of) if complete else (None, None)
        digest = f"{_settings_digest(desk, account)} {new_id()}"
        batch = Batch(account, Source.SHOP, digest, as_of, start, end, SYSTEM.name, desk.clock())
        rows = order_values(desk.keyring, Source.SHOP, as_of, changed)
        write_batch(desk.db, batch, order_records, rows)


def _read_alike_before(desk: Desk, account: str) -> bool:
    """Another shop or another field changes what orders say, although none was modified."""
    latest = (
        select(batches.c.digest)
        .filter_by(account=account, source=Source.SHOP)
        .where(batches.c.complete_to.is_not(None))
        .order_by(batches.c.complete_to.desc(), batches.c.id.desc())
    )
    with desk.db.read() as connection:
        digest: str = connection.scalar(latest.limit(1)) or ""
    return digest.startswith(_settings_digest(desk, account))


def _settings_digest(desk: Desk, account: str) -> str:
    """Secrets are dumped masked, so rotating one changes nothing."""
    settings = sorted(shop.settings.model_dump_json() for shop in desk.shops_of(account))
    return sha256("".join(settings).encode()).hexdigest()[:16]


def _newest_records(
    desk: Desk, account: str, order_ids: set[str]
) -> dict[str, set[tuple[object, ...]]]:
    """Empty for an order whose newest word is not the shop's own."""
    query = (
        select(*order_records.c["source", "as_of"], *columns_for(order_records, OrderRecord))
        .where(of_account(order_records, account), published(order_records))
        .order_by(order_records.c.as_of)
    )
    newest: dict[str, set[tuple[object, ...]]] = defaultdict(set)
    times: dict[str, datetime] = {}
    with desk.db.read() as connection:
        for row in where_in(connection, query, order_records.c.order_id, order_ids):
            if times.get(row.order_id) != row.as_of:
                times[row.order_id], newest[row.order_id] = row.as_of, set()
            if row.source == Source.SHOP:
                newest[row.order_id].add(tuple(row[2:]))
    return newest
