import pytest
from sqlalchemy import func, select

from services.checks.freshness import freshness_of
from services.domain.objects import Ref
from services.maintenance.verifying import compare_with_rebuild
from services.reconciliation.queries import ComparisonFilter, list_comparisons
from services.store.subjects import ORDER
from services.store.tables.facts import order_records
from services.support.timeline import timeline_of
from services.support.trace import trace_of
from tests.reconciliation.stories import pay
from tests.world import START


@pytest.fixture
def world(new_world):
    return new_world(with_shop=True)


def sync(world):
    world.later(minutes=20)
    world.work()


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
    assert freshness_of(world.desk, "shop").sync_failure
    assert sorted(row["id"] for row in world.rows("orders")) == ["1", "3"]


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


def name_orders_by(world, field):
    world.reconfigure(shops={"store": {"order_id_field": field}})
    sync(world)
    sync(world)
    return sorted((row["id"], row["result"]) for row in world.rows("orders"))


def paid_order(world, named):
    payment = pay(world, named)
    world.woo.create_order(order_id=1, number="R-1", status="completed", transaction_id=payment.id)
    sync(world)


def test_a_corrected_order_id_field_leaves_each_order_once_under_its_new_id(world):
    paid_order(world, "R-1")
    assert name_orders_by(world, "number") == [("R-1", "matched")]
    assert world.open_cases() == []
    assert compare_with_rebuild(world.desk) == []
    assert trace_of(world.desk, "shop", Ref(ORDER, "1")).verdicts
    entries = timeline_of(world.desk, "shop", Ref(ORDER, "1"))
    assert sum("another id" in str(entry.text) for entry in entries) == 1


def test_an_old_id_that_a_payment_names_stays_and_a_wrong_change_can_be_undone(world):
    paid_order(world, "1")
    assert name_orders_by(world, "number") == [("1", "matched"), ("R-1", "unchecked")]
    assert name_orders_by(world, "id") == [("1", "matched")]
    assert world.open_cases() == []


def test_an_id_that_was_given_up_can_return(world):
    world.woo.create_order(order_id=1, number="R-1")
    sync(world)
    assert name_orders_by(world, "number") == [("R-1", "unchecked")]
    assert name_orders_by(world, "id") == [("1", "unchecked")]


def test_an_order_that_the_shop_has_deleted_is_not_taken_for_a_renamed_one(world):
    world.woo.create_order(order_id=1, number="R-1")
    world.later(seconds=1)
    world.woo.create_order(order_id=2, number="R-2")
    sync(world)
    del world.woo.orders[2]
    assert [order for order, _ in name_orders_by(world, "number")] == ["2", "R-1"]
