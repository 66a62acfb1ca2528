"""An erasure covers what came by a provider's lists, and reading them again undoes nothing."""

import pytest

from services.admin.maintenance.erasing import erase_older_than, erase_order
from services.domain.actors import SYSTEM
from tests.privacy.planting import MARK
from tests.privacy.traces import encrypted, in_clear
from tests.state.inquiry.listing_world import assert_same_as_rebuilt, run, stripe_world

CUSTOMER = {"order_id": "1", "name": MARK, "email": f"{MARK}@example.com", "description": MARK}


def shop_at_length(world):
    stripe = world.stripe
    stripe.create_payment("100.00", "USD", decline="insufficient_funds", **CUSTOMER)
    payment = stripe.create_payment("100.00", "USD", **CUSTOMER)
    stripe.create_refund(payment, amount="10.00")
    dispute = stripe.create_dispute(payment, amount="90.00")
    dispute.evidence["customer_name"] = MARK
    stripe.advance_dispute(dispute, "won")
    plan = stripe.create_subscription("12.00", "USD", order_id="1")
    plan.metadata["customer"] = MARK
    stripe.renew(plan)


@pytest.mark.parametrize("by_age", [False, True])
def test_nothing_of_the_customer_remains_or_comes_back(new_world, by_age):
    world = stripe_world(new_world, url=False, history=shop_at_length)
    world.work()
    shop_at_length(world)
    run(world, minutes=6)
    run(world, hours=1)
    run(world, days=2)
    assert encrypted(world.desk)

    if by_age:
        erase_older_than(world.desk, SYSTEM, 1)
    else:
        erase_order(world.desk, SYSTEM, "stripe", "1")
    run(world, hours=1)
    world.reconcile()
    run(world, days=1)
    assert (encrypted(world.desk), in_clear(world.desk.db)) == (set(), set())
    assert_same_as_rebuilt(world)
