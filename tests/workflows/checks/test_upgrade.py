"""Orders that store format 0001 synced have neither shop nor platform id."""

from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import select

from services.store.database import Database
from services.store.keyring import Keyring, create_key_file
from services.store.setup import MIGRATIONS
from services.store.tables.facts import order_records, store_keys
from tests.workflows.checks.shops import add_shop, results, sync
from tests.world import START, World

PLACED = START - timedelta(days=90)


@pytest.fixture
def upgraded(tmp_path, store_url):
    """Makes a world from a 0001 store that had synced completed orders under these ids."""
    worlds = []

    def make(*order_ids, **shop):
        create_key_file(tmp_path / "store.key")
        said = {"account": "shop", "source": "shop", "as_of": PLACED, "created_at": PLACED}
        said |= {"status": "completed", "amount": Decimal(100), "currency": "USD"}
        with closing(Database(store_url)) as database, database.write() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS))
            command.upgrade(config, "0001")
            connection.execute(store_keys.insert(), {"id": Keyring.load(tmp_path / "store.key").id})
            connection.execute(order_records.insert(), [said | {"order_id": n} for n in order_ids])
        worlds.append(World(tmp_path, store_url, with_shop=True, shops={"store": shop}))
        return worlds[0]

    yield make
    worlds[0].close()


def old_order(shop, **more):
    order = shop.create_order(status="completed", created_at=PLACED, **more)
    order.modified_at = PLACED
    return order


def test_the_first_sync_places_every_order_and_notices_those_deleted_before(upgraded):
    world = upgraded("1001", "1002")
    old_order(world.woo)
    for order_id in ("1001", "1002"):
        world.waffo.create_payment(order_id=order_id)
    sync(world)
    assert results(world) == [("1001", "matched"), ("1002", "mismatched")]
    assert world.one("orders", id="1002")["status"] == "deleted"
    placed = select(*order_records.c["shop", "platform_id"]).where(order_records.c.shop != "")
    with world.desk.db.read() as connection:
        assert connection.execute(placed).all() == [("store", "1001")]


@pytest.mark.parametrize("garbled_at_first", [False, True])
def test_an_order_that_counted_under_two_ids_counts_once(upgraded, garbled_at_first):
    world = upgraded("1001", "R-1", order_id_field="number")
    order = old_order(world.woo, number="R-1")
    world.waffo.create_payment(order_id="1001")
    if garbled_at_first:
        world.woo.garbled_orders.add(order.id)
        sync(world)
        assert world.rows("orders", status="deleted") == []
        world.woo.garbled_orders.clear()
    sync(world, hours=1)
    assert (results(world), world.open_cases()) == ([("R-1", "matched")], [])


def test_no_order_is_taken_for_deleted_while_its_shop_is_down(upgraded):
    world = upgraded("1001")
    outlet = add_shop(world)
    old_order(outlet)
    outlet.faults.add("down")
    sync(world)
    assert world.one("orders")["status"] == "completed"
    outlet.faults.clear()
    sync(world)
    assert (world.one("orders")["status"], world.one("orders")["shop"]) == ("completed", "outlet")
