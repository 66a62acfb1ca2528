from datetime import timedelta

import pytest
from sqlalchemy import select

from services.admin.maintenance.verifying import compare_with_rebuild
from services.store.tables.onward import onward
from tests.state.subscriptions.shop import EVENTS, api_down, billing, dunning_told, fail_period

POLICY = {"dunning": {"suspend_after": 2, "cancel_after": 3}}


@pytest.fixture
def world(new_world):
    return new_world(accounts={"shop": EVENTS | POLICY})


@pytest.fixture
def plan(world):
    subscription = world.waffo.create_subscription()
    world.work()
    return subscription


@pytest.mark.parametrize(("api_is_up", "same_order"), [(True, False), (False, True)])
def test_closed_periods_lead_to_dunning_and_a_paid_one_ends_it(world, plan, api_is_up, same_order):
    if not api_is_up:
        api_down(world)
    seen = []
    for _ in range(3):
        fail_period(world, plan, same_order=same_order)
        seen.append(billing(world))
    assert seen == [(1, None), (2, "suspend"), (3, "cancel")]
    assert world.one("subscriptions")["status"] == plan.status == "ACTIVE"
    assert world.one("exceptions", kind="dunning_due", state="open")["object_id"] == plan.id
    world.later(days=29)
    world.waffo.renew(plan)
    world.work()
    assert billing(world) == (0, None)
    assert "dunning_due" not in world.open_cases()
    assert compare_with_rebuild(world.desk) == []
    assert dunning_told(world) == ["suspend", "cancel", None]


def test_dunning_is_off_unless_set(new_world):
    world = new_world(accounts={"shop": EVENTS})
    plan = world.waffo.create_subscription()
    for _ in range(3):
        fail_period(world, plan)
    assert billing(world) == (3, None)
    assert "dunning_due" not in world.open_cases()
    assert dunning_told(world) == []


@pytest.mark.parametrize("same_order", [False, True])
def test_a_postponed_retry_counts_for_nothing(world, plan, same_order):
    fail_period(world, plan)
    world.later(days=29)
    world.waffo.renew(plan, "ORDER_CLOSE")
    for _ in range(3):
        world.work()
        assert billing(world) == (1, None)
        world.later(days=3)
    world.waffo.retry_renewal(plan, same_order=same_order)
    world.work()
    assert billing(world) == (0, None)
    assert dunning_told(world) == []


def test_periods_that_were_never_notified_are_found_by_inquiry(world, plan):
    for _ in range(2):
        fail_period(world, plan, notify=False)
    assert billing(world) == (1, None)
    world.later(days=2)
    world.work()
    assert billing(world) == (2, "suspend")
    assert dunning_told(world) == ["suspend"]


def test_late_news_of_failures_does_not_suspend_a_customer_who_has_paid_since(world, plan):
    for _ in range(2):
        world.later(days=30)
        world.waffo.renew(plan, "ORDER_CLOSE")
        world.waffo.retry_renewal(plan, "ORDER_CLOSE")
    world.waffo.retry_renewal(plan, notify=False)
    world.derive()
    world.work()
    assert billing(world) == (0, None)
    assert dunning_told(world) == []
    assert world.rows("exceptions", kind="dunning_due") == []


def notify_outcome(world, plan, period, **more):
    result = {
        "subscriptionId": plan.id,
        "subscriptionStatus": "ACTIVE",
        "merchantInfo": {"merchantId": world.waffo.merchant_id},
        "updatedAt": world.clock().isoformat(),
        "productInfo": {"currentPeriod": str(period)},
    }
    world.post({"eventType": "SUBSCRIPTION_PERIOD_CHANGED_NOTIFICATION", "result": result | more})
    world.work()


@pytest.mark.parametrize(("hours_later", "expected"), [(0, (2, "suspend")), (24, (0, None))])
def test_an_outcome_that_does_not_say_which_is_a_failure_only_with_its_attempt(
    world, plan, hours_later, expected
):
    api_down(world)
    fail_period(world, plan)
    world.later(days=29)
    world.waffo.renew(plan, "ORDER_CLOSE")
    world.later(hours=hours_later)
    notify_outcome(world, plan, 3)
    assert billing(world) == expected


@pytest.mark.parametrize("current", [3, 4])
def test_the_inquiry_decides_what_a_bare_outcome_notification_was_about(world, plan, current):
    world.later(days=60)
    for _ in range(2):
        world.waffo.renew(plan, "ORDER_CLOSE", notify=False)
        world.waffo.retry_renewal(plan, "ORDER_CLOSE", notify=False)
    notify_outcome(world, plan, current)
    assert billing(world) == (2, "suspend")


def test_a_period_of_which_nothing_is_known_breaks_the_run(world, plan):
    api_down(world)
    for period in (2, 4):
        world.later(days=30)
        closed = [{"period": str(period), "orderStatus": "ORDER_CLOSE"}]
        notify_outcome(world, plan, period, paymentDetails=closed)
    assert billing(world) == (1, None)
    assert world.one("subscriptions")["standing"] == "unclear"


def test_a_subscription_that_names_no_merchant_is_not_dunned(world, plan):
    api_down(world)
    closed = [{"period": str(period), "orderStatus": "ORDER_CLOSE"} for period in (1, 2)]
    notify_outcome(world, plan, 2, subscriptionId="SC9", merchantInfo=None, paymentDetails=closed)
    row = world.one("subscriptions", id="SC9")
    assert (row["failed_periods"], row["dunning"]) == (2, None)


def test_on_a_payment_first_contract_passing_periods_count(world, plan):
    fail_period(world, plan)
    in_two_months = world.clock() + timedelta(days=62)
    assert billing(world, in_two_months) == (1, None)
    world.reconfigure(accounts={"shop": {"payment_first": True}})
    assert billing(world, in_two_months) == (3, "cancel")
    world.later(days=30, hours=23)
    world.work()
    assert dunning_told(world) == []
    world.later(hours=1)
    world.work()
    assert (billing(world), dunning_told(world)) == ((2, "suspend"), ["suspend"])


def test_silence_alone_suspends_nobody_while_the_provider_cannot_be_asked(world, plan):
    world.reconfigure(accounts={"shop": {"payment_first": True}})
    fail_period(world, plan)
    api_down(world)
    world.later(days=32)
    world.work()
    assert dunning_told(world) == []
    assert "cannot confirm" in world.one("exceptions", kind="dunning_due")["summary"]
    world.waffo.faults.clear()
    world.later(hours=7)
    world.work()
    assert dunning_told(world) == ["suspend"]


def test_ending_a_subscription_ends_its_dunning_without_restoring_it(world, plan):
    for _ in range(2):
        fail_period(world, plan)
    world.later(hours=1)
    world.waffo.cancel_subscription(plan)
    world.work()
    assert (billing(world), dunning_told(world)) == ((2, None), ["suspend"])
    assert "dunning_due" not in world.open_cases()


def notice_ids(world):
    query = select(onward.c.id).where(onward.c.event_type.contains("dunning"))
    with world.desk.db.read() as connection:
        return set(connection.scalars(query))


def test_a_notice_has_the_same_id_whatever_was_announced_before_it(new_world):
    """A store that is restored has missed notices, like one that was down."""
    ids = []
    for hears_all in (True, False):
        world = new_world(accounts={"shop": EVENTS | POLICY})
        plan = world.waffo.create_subscription()
        for _ in range(2):
            for _ in range(2):
                world.later(days=30)
                world.waffo.renew(plan, "ORDER_CLOSE")
                world.waffo.retry_renewal(plan, "ORDER_CLOSE")
            if hears_all or plan.current_period > 3:
                world.work()
            world.later(days=30)
            world.waffo.renew(plan)
            world.work()
        ids.append(notice_ids(world))
    assert (len(ids[0]), len(ids[1])) == (4, 2)
    assert ids[1] < ids[0]


def test_the_same_arrears_are_announced_again_after_they_were_cleared(world, plan):
    for _ in range(2):
        fail_period(world, plan)
    for threshold in (3, 2):
        world.reconfigure(
            accounts={"shop": {"dunning": {"suspend_after": threshold, "cancel_after": 9}}}
        )
        world.work()
    assert dunning_told(world) == ["suspend", None, "suspend"]
