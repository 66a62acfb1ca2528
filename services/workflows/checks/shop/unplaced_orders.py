"""Finding the shop of each order that store format 0001 synced, if none lists it under that id.

Their records have no platform id, so only a search tells a renamed order from a deleted one.
"""

from dataclasses import replace

from sqlalchemy import exists, select

from services.core.desk import Desk
from services.domain.orders import DELETED
from services.providers.shop import Order, Shop
from services.store.rows import chunks
from services.store.tables.shops import shop_orders, unplaced_orders
from services.workflows.checks.shop.copy import UNPLACED, load_stored, write_records

CHUNK = 1000


def place_orders(desk: Desk, account: str, shops: dict[str, Shop]) -> None:
    """Call it once every shop has been read in full. It does its work only once."""
    of_the_account = unplaced_orders.c.account == account
    never_read = exists().where(shop_orders.c.account == account, shop_orders.c.never_read)
    with desk.db.read() as connection:
        if not connection.scalar(select(exists().where(of_the_account))):
            return
        # An order that could not be read may be one of those that are missing.
        if connection.scalar(select(never_read)):
            return
    if unlisted := _unlisted(desk, account):
        _search_for(desk, account, shops, unlisted)
    with desk.db.write() as connection:
        connection.execute(unplaced_orders.delete().where(of_the_account))


def _unlisted(desk: Desk, account: str) -> dict[str, Order]:
    query = select(unplaced_orders.c.order_id).filter_by(account=account)
    unlisted = {}
    with desk.db.read() as connection:
        for ids in chunks(connection.scalars(query.execution_options(yield_per=CHUNK)), CHUNK):
            for order_id, orders in load_stored(connection, account, ids).items():
                if orders.keys() == {UNPLACED}:
                    unlisted[order_id] = orders[UNPLACED].records
    return unlisted


def _search_for(
    desk: Desk, account: str, shops: dict[str, Shop], unlisted: dict[str, Order]
) -> None:
    """An order counts as deleted only if this second reading of all orders lacks it too."""
    as_of, renamed, maybe_there = desk.clock(), {}, set()
    for name, shop in shops.items():
        for order_id, platform_id, created_at in shop.search_ids(unlisted.keys()):
            old = unlisted[order_id][0]
            if created_at == old.created_at:
                renamed[order_id] = replace(old, shop=name, platform_id=platform_id)
            elif created_at is None:
                maybe_there.add(order_id)
    gone = sorted(unlisted.keys() - renamed.keys() - maybe_there)
    deleted = [replace(record, status=DELETED) for each in gone for record in unlisted[each]]
    write_records(desk, account, as_of, renamed.values(), deleted)
