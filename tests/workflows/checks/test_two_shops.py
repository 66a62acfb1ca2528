from datetime import timedelta

import pytest

from services.domain.errors import CouldNotCheck
from services.workflows.checks.freshness import freshness_of
from services.workflows.checks.shop.sync import read_period_again
from tests.workflows.checks.shops import add_shop, sell, sync
from tests.workflows.decisions.stories import act, settle, the_case
from tests.world import START


def by_shop(world, key):
    return {row["shop"]: row[key] for row in world.rows("orders")}


def test_each_shop_keeps_its_own_order_1001(world):
    outlet = add_shop(world)
    sell(world, "10.00")
    order, _ = sell(world, "20.00", shop=outlet)
    sync(world)
    assert by_shop(world, "amount") == {"store": "10.00", "outlet": "20.00"}
    assert by_shop(world, "result") == {"store": "matched", "outlet": "matched"}
    outlet.delete_order(order)
    sync(world, days=1)
    assert by_shop(world, "status") == {"store": "completed", "outlet": "deleted"}


@pytest.mark.parametrize("failing", ["store", "outlet"])
def test_one_shop_that_fails_stops_no_other_and_leaves_the_data_incomplete(world, failing):
    shops = {"store": world.woo, "outlet": add_shop(world)}
    world.work()
    world.later(minutes=1)
    shops[failing].faults.add("down")
    for number, shop in enumerate(shops.values(), 1):
        sell(world, shop=shop, order_id=number)
    sync(world, hours=2)
    freshness = freshness_of(world.desk, "shop")
    assert str(freshness.sync_failure).startswith(f"shop {failing}: ")
    assert (freshness.shop_as_of, world.open_cases()) == (START, [])
    assert by_shop(world, "result") == dict.fromkeys(shops.keys() - {failing}, "matched")
    with pytest.raises(CouldNotCheck):
        read_period_again(world.desk, "shop", START, START + timedelta(hours=1))
    shops[failing].faults.clear()
    sync(world)
    assert by_shop(world, "result") == dict.fromkeys(shops, "matched")


@pytest.mark.parametrize("paid_in", ["store", "outlet"])
def test_an_update_goes_to_the_shop_whose_order_was_paid(world, paid_in):
    world.reconfigure(accounts={"shop": {"actions": ["update_order"]}})
    shops = {"store": world.woo, "outlet": add_shop(world)}
    for name, shop in shops.items():
        shop.create_order(payment_request_id=f"request-{name}")
    world.waffo.create_payment(order_id="1001", request_id=f"request-{paid_in}")
    act(world, the_case(world), "update")
    settle(world)
    assert [name for name, shop in shops.items() if shop.order_writes] == [paid_in]
    assert by_shop(world, "status")[paid_in] == "processing"
    assert world.open_cases() == []
