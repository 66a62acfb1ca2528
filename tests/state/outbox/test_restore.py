"""After a restore, the shop still hears each change once."""

import pytest

from services.state.outbox.hold_queries import list_held
from tests.admin.maintenance.restoring import restore, take_backup
from tests.state.outbox.shops import EVENTS, events, pay, settle, told


@pytest.fixture
def world(new_world):
    return new_world(with_shop=True, accounts={"shop": EVENTS})


def acted_on(world):
    """What a shop that ignores seen ids is left with. No id may stand for two things."""
    seen = {}
    for event in events(world):
        what = event["type"], event["data"]["id"]
        assert seen.setdefault(event["id"], what) == what
    return list(seen.values())


def resend(world, payment):
    world.post(
        next(n.body for n in world.waffo.notifications[::-1] if payment.id.encode() in n.body)
    )


def test_an_id_follows_from_what_is_announced(world):
    world.work()
    backup = take_backup(world)
    first = pay(world, order_id="1", status="AUTHED_WAITING_CAPTURE")
    second = pay(world, order_id="2", status="AUTHED_WAITING_CAPTURE")
    world.waffo.advance_payment(second)
    settle(world)
    restore(world, backup)
    world.waffo.advance_payment(first)
    resend(world, second)
    settle(world)
    assert sorted(acted_on(world)) == sorted(
        (f"payment.{step}", payment.id)
        for step in ("authorised", "succeeded")
        for payment in (first, second)
    )
    numbers = [
        event["data"]["change"] for event in events(world) if event["data"]["id"] == first.id
    ]
    assert numbers[0] < numbers[1]


def test_a_status_that_comes_back_has_another_id(world):
    dispute = world.waffo.create_chargeback(pay(world))
    for status in ("UNDER_REVIEW", "ACTION_REQUIRED"):
        settle(world)
        world.waffo.advance_chargeback(dispute, status)
    settle(world)
    assert acted_on(world).count(("chargeback.needs_evidence", dispute.id)) == 2


@pytest.mark.parametrize("shop_names_it", [True, False])
def test_a_second_payment_does_not_pass_as_the_first(world, shop_names_it):
    order = world.woo.create_order()
    world.work()
    backup = take_backup(world)
    first = pay(world, order_id=str(order.id))
    world.woo.update_order(order, "processing", transaction_id=first.id if shop_names_it else "")
    world.later(hours=1)
    restore(world, backup)
    world.woo.faults.add("down")
    second, other = pay(world, order_id=str(order.id)), pay(world, order_id="another")
    assert told(world) == [("payment.succeeded", first.id)]
    assert {row.held_for for row in list_held(world.desk)} == {"catching_up"}

    world.woo.faults.clear()
    settle(world)
    settle(world)
    assert acted_on(world) == [("payment.succeeded", first.id), ("payment.succeeded", other.id)]
    (held,) = list_held(world.desk)
    assert held.object_id == second.id
    assert held.case_id == world.one("exceptions", kind="double_payment")["id"]


def test_where_the_shop_may_have_heard_of_either_payment_both_are_held(world):
    order = world.woo.create_order()
    world.work()
    backup = take_backup(world)
    first = pay(world, order_id=order.number, lose=True)
    second = pay(world, order_id=order.number)
    restore(world, backup)
    for payment in (first, second):
        world.woo.update_order(order, payment_request_id=payment.request_id)
    settle(world)
    settle(world)
    assert acted_on(world) == [("payment.succeeded", second.id)]
    assert {held.object_id for held in list_held(world.desk)} == {first.id, second.id}
    assert world.one("exceptions", kind="double_payment")["state"] == "open"


def test_a_payment_from_before_the_backup_may_have_been_announced_after_it(world):
    order = world.woo.create_order(status="processing")
    first = world.waffo.create_payment(order_id=order.number, lose=True)
    world.later(minutes=1)
    world.work()
    backup = take_backup(world)
    resend(world, first)
    settle(world)
    restore(world, backup)
    second = pay(world, order_id=order.number)
    settle(world)
    assert acted_on(world) == [("payment.succeeded", first.id)]
    assert [held.object_id for held in list_held(world.desk)] == [second.id]
