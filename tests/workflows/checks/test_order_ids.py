"""An order counts once, whatever its id or its shop is called."""

import pytest

from services.admin.maintenance.verifying import compare_with_rebuild
from services.domain.objects import Ref
from services.store.dirty import ORDER
from services.workflows.support.timeline.building import timeline_of
from services.workflows.support.trace import trace_of
from tests.workflows.checks.shops import results, sell, sync


def name_orders_by(world, field):
    world.reconfigure(shops={"store": {"order_id_field": field}})
    sync(world)
    sync(world)
    assert compare_with_rebuild(world.desk) == []
    return results(world)


def test_a_corrected_order_id_field_leaves_each_order_once_under_its_new_id(world):
    sell(world, number="R-1", named="R-1")
    sync(world)
    assert name_orders_by(world, "number") == [("R-1", "matched")]
    assert world.open_cases() == []
    assert trace_of(world.desk, "shop", Ref(ORDER, "1001")).verdicts
    entries = timeline_of(world.desk, "shop", Ref(ORDER, "1001"))
    assert sum("another id" in str(entry.text) for entry in entries) == 1


def test_a_payment_that_names_an_old_id_follows_its_order_through_every_change(world):
    world.woo.create_order(number="R-1", status="completed", meta=[("ref", "M-1")])
    world.waffo.create_payment(order_id="1001")
    sync(world)
    for field, order_id in (("number", "R-1"), ("meta:ref", "M-1"), ("id", "1001")):
        assert name_orders_by(world, field) == [(order_id, "matched")]
        assert world.open_cases() == []


def test_a_late_payment_for_an_old_id_finds_its_order(world):
    world.woo.create_order(number="R-1", status="completed")
    sync(world)
    name_orders_by(world, "number")
    world.waffo.create_payment(order_id="1001")
    sync(world)
    assert (results(world), world.open_cases()) == ([("R-1", "matched")], [])


@pytest.mark.parametrize("checkout_sends", ["id", "number"])
def test_two_orders_that_swap_ids_keep_their_own_payments(world, checkout_sends):
    for total, number in (("10.00", "1002"), ("20.00", "1001")):
        sell(world, total, number=number, named=number if checkout_sends == "number" else None)
    sync(world)
    assert name_orders_by(world, "number") == [("1001", "matched"), ("1002", "matched")]
    assert (world.one("orders", id="1001")["amount"], world.open_cases()) == ("20.00", [])


def test_a_deleted_order_is_not_taken_for_its_twin(world):
    twins = [sell(world, number=number)[0] for number in ("R-1", "R-2")]
    sync(world)
    world.woo.delete_order(twins[1])
    assert name_orders_by(world, "number") == [("1002", "mismatched"), ("R-1", "matched")]


def test_an_order_that_gets_its_number_late_counts_once(world):
    world.reconfigure(shops={"store": {"order_id_field": "number"}})
    order, _ = sell(world)
    sync(world)
    order.number = "R-1"
    sync(world, hours=1)
    assert (results(world), world.open_cases()) == ([("R-1", "matched")], [])


def test_a_shop_under_a_new_name_keeps_its_orders(world):
    sell(world)
    sync(world)
    for old, new in (("store", "main"), ("main", "store")):
        world.config["shops"] = {new: world.config["shops"][old]}
        world.reconfigure()
        sync(world)
        order = world.one("orders")
        assert (order["shop"], order["result"], world.open_cases()) == (new, "matched", [])
