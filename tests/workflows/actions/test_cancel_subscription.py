import json

import pytest
from waffo.types.generated.models import SubscriptionCancelRequest

from tests.workflows.decisions.stories import LOCAL, act, history, now, settle, the_case


@pytest.fixture
def world(new_world):
    shop = {"actions": ["cancel_subscription"], "dunning": {"cancel_after": 1}}
    return new_world(accounts={"shop": shop})


@pytest.fixture
def subscription(world):
    subscription = world.waffo.create_subscription(max_attempts=1)
    world.later(days=31)
    world.waffo.renew(subscription, "ORDER_CLOSE")
    world.later(days=31)
    world.waffo.renew(subscription, "ORDER_CLOSE")
    return subscription


@pytest.fixture
def cancellations(world):
    """The bodies of the calls to cancel."""
    bodies, handle = [], world.waffo.handle

    def watching(request):
        if request.url.path.endswith("/subscription/cancel"):
            bodies.append(json.loads(request.content))
        return handle(request)

    world.waffo.handle = watching
    return bodies


@pytest.mark.parametrize(("fault", "calls"), [(None, 1), ("lost_answer", 1), ("down", 2)])
def test_a_call_is_repeated_only_if_reading_back_shows_no_result(
    world, subscription, cancellations, fault, calls
):
    case = act(world, the_case(world, "dunning_due"), "update")
    if fault:
        world.waffo.faults.add(fault, only="cancel", times=1)
    settle(world)
    assert (subscription.status, len(cancellations)) == ("MERCHANT_CANCELLED", calls)
    assert SubscriptionCancelRequest(**cancellations[0]).subscription_id == subscription.id
    assert now(world, case).state == "resolved"
    assert "as paydesk asked" in history(world, case)


def test_a_customer_who_pays_after_the_decision_is_not_cancelled(
    world, subscription, cancellations
):
    case = act(world, the_case(world, "dunning_due"), "update")
    world.later(seconds=1)
    world.waffo.renew(subscription, notify=False)
    settle(world)
    assert (cancellations, now(world, case).state) == ([], "resolved")


def test_a_subscription_that_is_only_due_to_be_suspended_is_not_cancelled(
    world, subscription, cancellations
):
    world.reconfigure(accounts={"shop": {"dunning": {"suspend_after": 1, "cancel_after": 9}}})
    case = act(world, the_case(world, "dunning_due"), "update")
    settle(world)
    assert (cancellations, subscription.status) == ([], "ACTIVE")
    assert "suspend the service" in str(now(world, case).next_step)


def test_a_refund_closes_the_case_of_a_payment_after_cancellation(world):
    subscription = world.waffo.create_subscription()
    world.later(days=30)
    world.waffo.cancel_subscription(subscription)
    world.later(days=1)
    payment = world.waffo.renew(subscription)
    case = act(world, the_case(world, "paid_after_cancellation"), "refund", LOCAL)
    world.waffo.create_refund(payment, "4.00")
    settle(world)
    assert now(world, case).state == "awaiting"
    world.waffo.create_refund(payment)
    settle(world)
    assert now(world, case).state == "resolved"
