"""A payment that names no order, in a shop with several accounts."""

from services.admin.maintenance.verifying import compare_with_rebuild
from tests.state.shared_orders.shops import results


def test_only_its_own_account_is_asked_whose_it_is(new_world, monkeypatch):
    monkeypatch.setattr("services.providers.api.ATTEMPTS", 1)
    world = new_world(with_stripe=True, accounts={"shop": {"payment_methods": ["waffo"]}})
    world.work()
    plan = world.stripe.create_subscription("100.00", "USD", order_id="1")
    order = world.order("1", payment_method="stripe", paid_at=world.clock())
    world.import_orders(order, shared_with=["cards"])
    for path in ("subscriptions", "payment_intents"):
        world.stripe.faults.add("500", only=path)
    world.later(minutes=40)
    world.work()
    assert results(world) == [("1", "cards", "unchecked")]

    world.stripe.faults.clear()
    world.later(minutes=15)
    world.work()
    assert results(world) == [("1", "cards", "matched")]
    assert world.rows("exceptions", kind="recorded_not_paid") == []
    payment_id = plan.invoice.payment.intent.id.encode()
    assert not any(payment_id in request.content for request in world.waffo.requests)
    assert compare_with_rebuild(world.desk) == []
