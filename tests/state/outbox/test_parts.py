"""An order that several payments pay, and a period that is charged more than once."""

import pytest

from services.state.outbox.hold_queries import list_held
from tests.state.outbox.shops import (
    EVENTS,
    decide_on,
    events,
    pay,
    rebuild_one_by_one,
    settle,
    told,
)


@pytest.fixture
def world(new_world):
    return new_world(accounts={"shop": EVENTS})


def amounts(world):
    payments = (event for event in events(world) if event["type"].startswith("payment"))
    return [(event["type"], event["data"]["amount"]) for event in payments]


@pytest.mark.parametrize("together", [False, True])
def test_the_shop_hears_once_of_the_whole_amount(world, together):
    world.import_orders(world.order("1001", "pending", "49.00"))
    first = world.waffo.create_payment("20.00", order_id="1001")
    if not together:
        settle(world)
        assert told(world) == []
    last = pay(world, "29.00")
    rebuild_one_by_one(world)
    (event,) = events(world)
    assert (event["type"], event["data"]["amount"]) == ("payment.succeeded", "49.00")
    parts = [{"id": first.id, "amount": "20.00"}, {"id": last.id, "amount": "29.00"}]
    assert event["data"]["parts"] == parts
    assert (list_held(world.desk), world.open_cases()) == ([], ["paid_not_recorded"])


def test_a_third_payment_is_held_and_a_refund_of_a_part_is_told(world):
    world.import_orders(world.order("1001", "pending", "49.00"))
    first, _, third = (pay(world, amount) for amount in ("20.00", "29.00", "49.00"))
    assert [row.object_id for row in list_held(world.desk)] == [third.id]
    world.waffo.create_refund(first, "5.00")
    settle(world)
    assert [type_ for type_, _ in told(world)] == ["payment.succeeded", "refund.succeeded"]


def test_a_refund_that_is_learned_together_with_its_parts_is_told(world):
    world.import_orders(world.order("1001", "pending", "49.00"))
    first, _ = (world.waffo.create_payment(a, order_id="1001") for a in ("20.00", "29.00"))
    world.waffo.create_refund(first, "5.00")
    settle(world)
    assert [type_ for type_, _ in told(world)] == ["payment.succeeded", "refund.succeeded"]


def test_the_rest_of_an_accepted_part_does_not_fulfil_the_order_again(world):
    world.import_orders(world.order("1001", "pending", "49.00"))
    pay(world, "20.00")
    decide_on(world, "amount_mismatch")
    pay(world, "29.00")
    assert amounts(world) == [("payment.succeeded", "20.00"), ("payment.added", "29.00")]


@pytest.mark.parametrize(
    ("status", "second"),
    [("pending", ("payment.succeeded", "49.00")), ("processing", ("payment.added", "29.00"))],
)
def test_parts_that_came_before_their_order(world, status, second):
    pay(world, "20.00")
    pay(world, "29.00")
    world.import_orders(world.order("1001", status, "49.00"))
    settle(world)
    assert amounts(world) == [("payment.succeeded", "20.00"), second]


def test_parts_that_fall_short_are_held_and_released_together(world):
    world.import_orders(world.order("1001", "pending", "49.00"))
    pay(world, "20.00")
    last = pay(world, "25.00")
    assert (told(world), len(list_held(world.desk))) == ([], 2)
    decide_on(world, "amount_mismatch", about=last)
    assert amounts(world) == [("payment.succeeded", "45.00")]


def test_a_withheld_part_keeps_the_whole_back(world):
    world.import_orders(world.order("1001", "pending", "49.00"))
    pay(world, "20.00")
    decide_on(world, "amount_mismatch", "dismiss", release=False)
    pay(world, "29.00")
    assert told(world) == []
    decide_on(world, "amount_mismatch", "resolve", release=True)
    assert amounts(world) == [("payment.succeeded", "49.00")]


@pytest.fixture
def subscription(world):
    subscription = world.waffo.create_subscription("10.00")
    world.work()
    world.later(days=30)
    world.handler.received.clear()
    return subscription


@pytest.fixture(params=[None, "one order"])
def charges(request, world, subscription):
    named = {"subscription": subscription, "period": 2, "order_id": request.param}
    return [pay(world, "10.00", **named) for _ in range(2)]


def paid(world):
    return [id_ for type_, id_ in told(world) if type_ == "payment.succeeded"]


def test_a_renewals_second_charge_is_held_until_it_is_released(world, charges):
    rebuild_one_by_one(world)
    assert paid(world) == [charges[0].id]
    (held,) = list_held(world.desk)
    assert held.case_id == world.one("exceptions", kind="double_payment", state="open")["id"]
    decide_on(world, "double_payment", "dismiss", release=True)
    assert paid(world) == [charge.id for charge in charges]


@pytest.mark.parametrize(("refunded", "still_paid"), [(0, [True]), (1, [])])
def test_refunding_either_charge_leaves_the_period_paid_once(world, charges, refunded, still_paid):
    world.waffo.create_refund(charges[refunded])
    settle(world)
    refunds = [event for event in events(world) if event["type"] == "refund.succeeded"]
    assert [refund["data"]["order_still_paid"] for refund in refunds] == still_paid
    assert (paid(world), list_held(world.desk), world.open_cases()) == ([charges[0].id], [], [])


@pytest.mark.parametrize("order_id", [None, "1001"])
def test_a_seat_add_on_is_announced_and_is_no_second_payment(world, order_id):
    world.import_orders(world.order("1001", "processing", "10.00"))
    subscription = world.waffo.create_subscription("10.00", order_id="1001")
    settle(world)
    add_on = world.waffo.top_up(subscription, order_id=order_id)
    settle(world)
    assert paid(world)[1:] == [add_on.id]
    assert (list_held(world.desk), world.rows("exceptions", kind="double_payment")) == ([], [])
