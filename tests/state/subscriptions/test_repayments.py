"""Only a repayment that succeeds pays its period, and an add-on pays none."""

import pytest

from services.admin.maintenance.verifying import compare_with_rebuild
from services.demo.sandbox.waffo import documents
from tests.pages.harness import open_page, table_of
from tests.state.subscriptions.shop import (
    EVENTS,
    api_down,
    billing,
    dunning_told,
    events_told,
    fail_period,
)


@pytest.fixture
def world(new_world):
    return new_world(accounts={"shop": EVENTS | {"dunning": {"suspend_after": 2}}})


def suspended(world, **sending):
    plan = world.waffo.create_subscription()
    for _ in range(2):
        fail_period(world, plan, **sending)
    a_day_on(world, days=3)
    assert dunning_told(world) == ["suspend"]
    return plan


def a_day_on(world, days=1):
    world.later(days=days)
    world.work()


@pytest.mark.parametrize("status", ["ORDER_CLOSE", "PAY_IN_PROGRESS"])
@pytest.mark.parametrize("outcomes_notified", [True, False])
def test_repayments_that_have_not_succeeded_leave_dunning_as_it_is(
    world, status, outcomes_notified
):
    plan = suspended(world, notify=outcomes_notified)
    world.later(minutes=1)
    for period in (2, 3):
        world.waffo.repay(plan, period, status)
    for _ in range(2):
        world.work()
        assert billing(world) == (2, "suspend")
        world.later(days=1)
    assert dunning_told(world) == ["suspend"]
    assert world.one("exceptions", kind="dunning_due")["state"] == "open"


def test_a_failed_repayment_does_not_restart_the_count_of_unbilled_periods(world):
    world.reconfigure(accounts={"shop": {"payment_first": True}})
    plan = world.waffo.create_subscription()
    fail_period(world, plan)
    a_day_on(world, days=35)
    world.waffo.repay(plan, 2, "ORDER_CLOSE")
    a_day_on(world)
    assert (billing(world), dunning_told(world)) == ((2, "suspend"), ["suspend"])


@pytest.mark.parametrize("notify", [True, False])
@pytest.mark.parametrize(("period", "unpaid"), [(2, 1), (3, 0)])
def test_a_repayment_that_succeeds_pays_its_period(world, notify, period, unpaid):
    plan = suspended(world)
    world.waffo.repay(plan, period, "ORDER_CLOSE")
    world.later(minutes=5)
    payment = world.waffo.repay(plan, period, notify=notify)
    paid_at = world.clock()
    a_day_on(world)
    assert (billing(world), dunning_told(world)) == ((unpaid, None), ["suspend", None])
    row = world.one("payments", id=payment.id)
    assert (row["status"], row["happened_at"][:19]) == ("PAY_SUCCESS", paid_at.isoformat()[:19])
    assert compare_with_rebuild(world.desk) == []


def test_a_repaid_period_listed_as_paid_does_not_make_its_failed_order_paid(world, monkeypatch):
    plan = suspended(world)
    failed = plan.last_payment
    world.waffo.repay(plan, 3)
    listed = documents._listed_status
    monkeypatch.setattr(
        documents, "_listed_status", lambda it: "PAY_SUCCESS" if it is failed else listed(it)
    )
    a_day_on(world)
    assert world.one("payments", id=failed.id)["status"] == "ORDER_CLOSE"
    assert billing(world) == (0, None)
    assert world.rows("exceptions", kind="double_payment") == []


def test_a_repayment_of_unknown_status_neither_clears_nor_confirms_dunning(world, monkeypatch):
    plan = suspended(world)
    monkeypatch.setattr(documents, "_listed_status", lambda charge: charge.status)
    world.waffo.repay(plan, 3, "SOMETHING_NEW", notify=False)
    a_day_on(world)
    assert world.one("subscriptions")["standing"] == "unclear"
    assert dunning_told(world) == ["suspend"]


@pytest.mark.parametrize("api_is_up", [True, False])
def test_an_add_on_pays_no_period(world, api_is_up):
    plan = suspended(world)
    world.later(hours=1)
    if not api_is_up:
        api_down(world)
    world.waffo.top_up(plan, plan.amount)
    world.work()
    assert world.one("subscriptions")["standing"] == ("dunning" if api_is_up else "unclear")
    world.waffo.faults.clear()
    a_day_on(world)
    assert (billing(world), dunning_told(world)) == ((2, "suspend"), ["suspend"])
    assert world.one("exceptions", kind="dunning_due")["state"] == "open"


@pytest.mark.parametrize("notified", ["with its period", "without its period", "never"])
def test_an_add_on_is_no_second_charge(world, monkeypatch, notified):
    plan = world.waffo.create_subscription()
    a_day_on(world, days=3)
    world.later(hours=1)
    if notified == "without its period":
        monkeypatch.setattr(documents, "_subscription_info", lambda payment: None)
    seats = world.waffo.top_up(plan, notify=notified != "never")
    world.derive()
    for _ in range(2):
        a_day_on(world)
    assert world.rows("exceptions", kind="double_payment") == []
    (add_on,) = table_of(open_page("subscriptions", world.desk, subscription=plan.id), 1)
    assert (add_on["Payment"], add_on["Period"], add_on["Amount"]) == (seats.id, "1", "30.00 USD")
    assert compare_with_rebuild(world.desk) == []


def test_an_add_on_after_a_cancellation_is_raised(world):
    plan = world.waffo.create_subscription()
    world.later(days=1)
    world.waffo.cancel_subscription(plan)
    world.later(days=1)
    world.waffo.top_up(plan)
    world.work()
    assert world.open_cases() == ["paid_after_cancellation"]


@pytest.mark.parametrize("add_on_first", [False, True])
def test_a_charge_that_may_be_an_add_on_waits_for_the_answer_without_an_exception(
    world, add_on_first
):
    plan = world.waffo.create_subscription()
    a_day_on(world, days=30)
    world.waffo.renew(plan, "ORDER_CLOSE")
    world.work()
    api_down(world)
    for charge in (world.waffo.top_up, world.waffo.retry_renewal)[:: 1 if add_on_first else -1]:
        world.later(minutes=1)
        charge(plan)
        world.work()
    a_day_on(world)
    assert len(events_told(world, "payment.succeeded")) == 2
    world.waffo.faults.clear()
    a_day_on(world)
    assert len(events_told(world, "payment.succeeded")) == 3
    assert world.rows("exceptions", kind="double_payment") == []
