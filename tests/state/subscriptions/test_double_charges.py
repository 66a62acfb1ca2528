"""A period that was charged twice has one exception, until one charge is given back."""

import pytest

from services.admin.maintenance.verifying import compare_with_rebuild
from services.workflows.decisions.deciding import decide
from tests.state.subscriptions.shop import api_down
from tests.world import FINANCE


@pytest.fixture
def subscription(world):
    subscription = world.waffo.create_subscription(order_id="1001")
    world.work()
    world.later(days=30)
    return subscription


def charge(world, subscription, period=2, **more):
    world.later(minutes=1)
    payment = world.waffo.create_payment("10.00", subscription=subscription, period=period, **more)
    world.work()
    return payment


def refund(world, payment, amount="10.00"):
    world.waffo.create_refund(payment, amount)
    world.work()


@pytest.mark.parametrize("refunded", [0, 1])
@pytest.mark.parametrize("order_id", [None, "1001", "unknown to the shop"])
def test_two_charges_open_one_case_that_a_full_refund_of_either_clears(
    world, subscription, order_id, refunded
):
    world.import_orders(world.order("1001", amount="10.00"))
    charges = [charge(world, subscription, order_id=order_id) for _ in range(2)]
    world.later(hours=1)
    world.work()
    assert world.one("exceptions", kind="double_payment")["object_id"] == charges[1].id
    assert compare_with_rebuild(world.desk) == []
    refund(world, charges[refunded], "4.00")
    assert world.open_cases() == ["double_payment"]
    refund(world, charges[refunded], "6.00")
    assert world.open_cases() == []


@pytest.mark.parametrize("disputed", [0, 1])
@pytest.mark.parametrize("refunded", [None, "4.00"])
def test_a_lost_dispute_gives_a_charge_back_and_an_open_one_does_not(
    world, subscription, disputed, refunded
):
    payment = [charge(world, subscription) for _ in range(2)][disputed]
    if refunded:
        refund(world, payment, refunded)
    dispute = world.waffo.create_chargeback(payment, amount="6.00" if refunded else "10.00")
    world.work()
    assert "double_payment" in world.open_cases()
    world.later(days=1)
    world.waffo.advance_chargeback(dispute, "CASE_LOST")
    world.work()
    assert "double_payment" not in world.open_cases()


@pytest.mark.parametrize("is_add_on", [False, True])
@pytest.mark.parametrize("order_id", [None, "1001"])
def test_no_double_payment_is_claimed_until_an_inquiry_has_told(
    world, subscription, is_add_on, order_id
):
    world.import_orders(world.order("1001", amount="10.00"))
    world.work()
    api_down(world)
    world.later(minutes=1)
    if is_add_on:
        world.waffo.top_up(subscription, "10.00", order_id=order_id)
    else:
        charge(world, subscription, period=1, order_id=order_id)
    for _ in range(2):
        world.later(hours=2)
        world.import_orders(world.order("1001", amount="10.00"), world.order(str(world.clock())))
        world.work()
    assert world.rows("exceptions", kind="double_payment") == []
    world.waffo.faults.clear()
    world.later(hours=7)
    world.work()
    assert len(world.rows("exceptions", kind="double_payment")) == (not is_add_on)


def test_a_decided_refund_ends_the_case_after_a_cancellation_too(world, subscription):
    _, extra = (charge(world, subscription) for _ in range(2))
    world.later(minutes=1)
    world.waffo.cancel_subscription(subscription)
    world.work()
    case = world.one("exceptions", kind="double_payment")
    decide(world.desk, FINANCE, case["id"], case["version"], "refund", "Charged twice")
    assert world.one("exceptions", kind="double_payment")["state"] == "awaiting"
    refund(world, extra)
    assert world.open_cases() == []


def test_a_third_charge_keeps_the_case_open_after_one_refund(world, subscription):
    _, second, third = (charge(world, subscription) for _ in range(3))
    refund(world, third)
    assert world.one("exceptions", state="open")["object_id"] == second.id


def test_an_order_that_both_charges_pay_takes_the_case_over(world, subscription):
    charge(world, subscription, period=1, order_id="1001")
    assert world.open_cases() == ["double_payment"]
    world.import_orders(world.order("1001", amount="10.00"))
    world.later(hours=1)
    world.work()
    assert world.open_cases() == ["double_payment"]
    assert world.one("mismatches")["kind"] == "double_payment"


@pytest.mark.parametrize("same_order", [False, True])
def test_card_checks_retries_and_other_periods_are_no_second_charge(
    world, subscription, same_order
):
    world.waffo.renew(subscription, "ORDER_CLOSE")
    world.waffo.add_payment_method(subscription)
    world.later(days=1)
    world.work()
    world.waffo.retry_renewal(subscription, same_order=same_order)
    world.waffo.add_payment_method(subscription)
    world.later(days=30)
    world.waffo.renew(subscription)
    world.work()
    assert world.rows("exceptions", kind="double_payment") == []
