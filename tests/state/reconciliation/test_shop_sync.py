import pytest
from sqlalchemy import func, select

from services.state.reconciliation.queries import ComparisonFilter, list_comparisons
from services.store.tables.facts import order_records
from services.workflows.checks.freshness import freshness_of
from tests.state.reconciliation.stories import pay
from tests.workflows.checks.shops import sync
from tests.world import START


@pytest.fixture
def world(new_world):
    return new_world(with_shop=True)


def test_an_order_follows_the_shop_through_payment_refund_and_trash(world):
    order = world.woo.create_order(order_id=1)
    payment = pay(world, "1")
    sync(world)
    assert world.open_cases() == ["paid_not_recorded"]
    world.woo.update_order(order, "processing", transaction_id=payment.id)
    sync(world)
    assert world.open_cases() == []
    world.waffo.create_refund(payment, "10.00")
    sync(world)
    assert world.open_cases() == ["unexpected_refund"]
    world.woo.refund_order(order, "10.00")
    sync(world)
    assert (world.open_cases(), len(world.rows("refunds"))) == ([], 1)
    world.woo.update_order(order, "trash")
    sync(world)
    assert world.open_cases() == ["paid_not_recorded"]


def test_a_sync_that_finds_no_change_stores_none_but_renews_the_shops_word(world):
    world.woo.create_order(order_id=1)
    world.work()
    world.later(minutes=1)
    pay(world, "1")
    sync(world)
    assert world.open_cases() == ["paid_not_recorded"]
    sync(world)
    (row,) = list_comparisons(world.desk, ComparisonFilter())
    assert row.comparison.shop_as_of == world.clock()
    with world.desk.db.read() as connection:
        assert connection.scalar(select(func.count()).select_from(order_records)) == 1


def test_a_failed_sync_is_shown_and_claims_no_completeness(world):
    world.work()
    world.later(minutes=1)
    pay(world, "1")
    world.woo.faults.add("html")
    sync(world)
    freshness = freshness_of(world.desk, "shop")
    assert freshness.sync_failure and freshness.shop_as_of == START
    assert world.open_cases() == []
    world.woo.faults.clear()
    sync(world)
    assert freshness_of(world.desk, "shop").sync_failure is None
    assert world.open_cases() == ["unlinked_reference"]


def test_an_unreadable_order_costs_none_of_the_others(world):
    for order_id, currency in enumerate(["USD", "?", "USD"], start=1):
        world.woo.create_order(currency=currency, order_id=order_id)
    sync(world)
    assert freshness_of(world.desk, "shop").sync_failure is None
    assert sorted(row["id"] for row in world.rows("orders")) == ["1", "2", "3"]
    assert "'?' is not a currency code" in world.one("orders", result="unchecked", id="2")["reason"]


def test_an_undated_old_file_gives_way_to_the_next_sync(world):
    world.woo.create_order(order_id=1, status="completed")
    pay(world, "1")
    sync(world)
    sync(world)
    world.later(minutes=1)
    world.import_orders(world.order("1", "pending", created_at=START))
    sync(world)
    assert (world.one("orders")["status"], world.open_cases()) == ("completed", [])


def test_all_orders_are_read_again_when_the_shops_settings_change(world):
    payment = world.waffo.create_payment(order_id="1", notify=False)
    world.woo.create_order(order_id=1, meta=[("request", payment.request_id)])
    sync(world)
    sync(world)
    assert world.rows("payments") == []
    world.reconfigure(shops={"store": {"payment_request_id_field": "meta:request"}})
    sync(world)
    assert world.one("payments")["id"] == payment.id
