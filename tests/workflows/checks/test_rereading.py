"""What the shop does not report as changed, and what it cannot give."""

from datetime import timedelta

import pytest

from services.domain.errors import CouldNotCheck
from services.store.shop_orders import period_read_at
from services.workflows.checks.freshness import freshness_of
from services.workflows.checks.shop.sync import read_period_again
from tests.workflows.checks.shops import results, sell, sync
from tests.world import START

JUNE = START, START + timedelta(days=30)


def delete_its_refund(world, order):
    world.woo.delete_refund(order, order.refunds[0])
    return "unexpected_refund"


def change_its_total(world, order):
    world.woo.edit_unnoticed(order, total="120.00")
    return "amount_mismatch"


def delete_it(world, order):
    world.woo.delete_order(order)
    return "paid_not_recorded"


def refunded_sale(world):
    order, payment = sell(world)
    world.waffo.create_refund(payment, "10.00")
    world.woo.refund_order(order, "10.00")
    return order


def june_read_at(world):
    with world.desk.db.read() as connection:
        return period_read_at(connection, "shop", *JUNE)


@pytest.mark.parametrize("age_in_days", [1, 90])
@pytest.mark.parametrize("change", [delete_its_refund, change_its_total, delete_it])
def test_an_unreported_change_to_a_refunded_order_shows_within_a_day(world, change, age_in_days):
    order = refunded_sale(world)
    sync(world, days=age_in_days)
    assert results(world) == [("1001", "matched")]
    kind = change(world, order)
    sync(world, days=1)
    assert kind in world.open_cases()


def test_an_unreported_reference_on_an_old_open_order_finds_its_payment(world):
    order = world.woo.create_order()
    sync(world, days=10)
    payment = world.waffo.create_payment(order_id="1001", notify=False)
    world.woo.edit_unnoticed(order, payment_request_id=payment.request_id)
    sync(world, days=1)
    assert world.one("payments")["id"] == payment.id


@pytest.mark.parametrize("change", [delete_its_refund, change_its_total, delete_it])
def test_a_check_without_dates_reads_recent_orders_at_once(world, change):
    order = refunded_sale(world)
    sync(world, days=3)
    kind = change(world, order)
    world.reconcile()
    assert kind in world.open_cases()


@pytest.mark.parametrize("change", [change_its_total, delete_it])
def test_a_check_of_a_period_reads_all_its_orders_and_records_that(world, change):
    earlier = world.woo.create_order(created_at=START - timedelta(days=3))
    payment = world.waffo.create_payment(order_id="1001")
    world.woo.update_order(earlier, "completed", transaction_id=payment.id)
    placed, _ = sell(world)
    sync(world, days=40)
    kinds = [change(world, order) for order in (earlier, placed)]
    sync(world, days=1)
    assert (world.open_cases(), june_read_at(world)) == ([], None)
    world.reconcile(start=JUNE[0], end=JUNE[1])
    assert (world.open_cases(), june_read_at(world)) == (kinds, world.clock())


def test_a_period_counts_as_read_only_whole_after_its_end_and_without_failure(world):
    sync(world, days=29)
    read_period_again(world.desk, "shop", *JUNE)
    sync(world, days=2)
    read_period_again(world.desk, "shop", START + timedelta(days=1), JUNE[1])
    world.woo.faults.add("down")
    with pytest.raises(CouldNotCheck, match="could not be reached"):
        read_period_again(world.desk, "shop", *JUNE)
    assert june_read_at(world) is None


def test_even_a_settled_old_order_is_read_again_within_a_month(world):
    order, _ = sell(world)
    sync(world, days=40)
    world.woo.delete_order(order)
    sync(world, days=30)
    assert world.one("orders")["status"] == "deleted"


def test_a_turn_reads_a_bounded_number_again_and_open_orders_first(world):
    old = START - timedelta(days=90)
    for _ in range(450):
        world.woo.create_order(status="completed", payment_method="bacs", created_at=old)
    still_open = world.woo.create_order(created_at=old)
    sync(world)
    world.woo.edit_unnoticed(still_open, total="5.00")
    world.woo.requests.clear()
    sync(world, days=31)
    asked = [request.url.params.get("include") for request in world.woo.requests]
    assert [len(ids.split(",")) for ids in asked if ids] == [100, 100]
    assert len(asked) == 5
    assert world.one("orders", id=str(still_open.id))["amount"] == "5.00"


def test_an_order_that_lists_leave_out_is_not_taken_for_deleted(world, monkeypatch):
    for _ in range(3):
        sell(world)
    sync(world)
    monkeypatch.setattr("services.demo.sandbox.woocommerce.listing.select", lambda *_: [])
    world.reconcile()
    assert {row["status"] for row in world.rows("orders")} == {"completed"}


def test_a_wrong_address_deletes_nothing_and_a_restored_order_returns(world):
    order, _ = sell(world)
    sync(world)
    world.reconfigure(shops={"store": {"url": "https://woo.test/blog"}})
    sync(world, days=1)
    assert world.one("orders")["status"] == "completed"
    world.reconfigure(shops={"store": {"url": "https://woo.test"}})
    world.woo.delete_order(order)
    sync(world)
    assert world.open_cases() == ["paid_not_recorded"]
    world.woo.orders[order.id] = order
    world.reconcile()
    assert (results(world), world.open_cases()) == ([("1001", "matched")], [])


@pytest.mark.parametrize("version", [10, 11])
def test_an_abandoned_draft_never_counts_and_a_paid_one_does(world, version):
    world.woo.version = version
    for _ in range(2):
        world.woo.create_order(status="checkout-draft")
    world.waffo.create_payment(order_id="1002")
    sync(world)
    assert (results(world), world.open_cases()) == ([("1002", "mismatched")], ["paid_not_recorded"])
    world.later(days=2)
    world.woo.delete_idle_drafts()
    sync(world)
    assert (world.one("orders")["status"], world.open_cases()) == ("deleted", ["paid_not_recorded"])


@pytest.mark.parametrize("known_before", [False, True])
@pytest.mark.parametrize(
    ("garbled", "cause"),
    [
        ("garbled_refunds", "refunds cannot be read"),
        ("garbled_orders", "could not be read: the shop"),
    ],
)
def test_one_garbled_order_is_unchecked_until_it_can_be_read(world, garbled, cause, known_before):
    bad = refunded_sale(world)
    if known_before:
        sync(world)
    getattr(world.woo, garbled).add(bad.id)
    sell(world)
    sync(world)
    assert results(world) == [("1001", "unchecked"), ("1002", "matched")]
    assert cause in world.one("orders", id="1001")["reason"]
    freshness = freshness_of(world.desk, "shop")
    assert (freshness.sync_failure, freshness.shop_as_of) == (None, world.clock())
    sync(world, days=2)
    assert world.open_cases() == []
    getattr(world.woo, garbled).clear()
    sync(world, hours=1)
    assert results(world) == [("1001", "matched"), ("1002", "matched")]


def test_changes_are_not_missed_after_a_clock_that_was_ahead(world):
    world.clock.advance(timedelta(hours=1))
    world.work()
    world.clock.advance(timedelta(minutes=-55))
    world.woo.create_order(created_at=START - timedelta(days=90))
    world.reconcile()
    assert world.one("orders")["id"] == "1001"


def test_an_order_that_was_never_readable_counts_as_unchecked_in_its_own_period(world):
    world.woo.garbled_orders.add(world.woo.create_order(status="completed").id)
    world.later(days=40)
    assert world.reconcile(start=JUNE[0], end=JUNE[1])["unchecked"] == 1
