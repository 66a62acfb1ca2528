"""Inquiries resume as soon as the API is back, and one bad answer is no outage."""

import pytest

from services.admin.setup.health import load_health


def run(world, **duration):
    world.later(**duration)
    world.work()


def test_after_twelve_hours_of_outage_inquiries_resume_within_two_minutes(world):
    notified = world.waffo.create_payment(order_id="1")
    lost = world.waffo.create_payment(order_id="2", lose=True)
    world.import_orders(world.order("2", "pending", payment_request_id=lost.request_id))
    world.waffo.faults.add("503")
    for _ in range(6):
        run(world, hours=2)
    assert set(load_health(world.desk).api_failures) == {"shop"}

    world.waffo.faults.clear()
    run(world, minutes=2)
    assert world.one("payments", id=lost.id)["status"] == "PAY_SUCCESS"
    assert world.one("payments", id=notified.id)["source"] == "inquiry"
    assert load_health(world.desk).api_failures == {}


def test_an_answer_that_is_never_usable_keeps_its_growing_wait(world):
    payment = world.waffo.create_payment()
    world.waffo.faults.add("html", only=payment.id)
    for hours in (0, 2, 0.1, 0.1, 10):
        run(world, hours=hours)
    asked = len(world.waffo.requests)
    for _ in range(10):
        run(world, minutes=2)
    (probe,) = list(world.waffo.requests)[asked:]
    assert b"paydesk-probe" in probe.content
    assert load_health(world.desk).api_failures == {}


@pytest.mark.parametrize("column", ["transaction_id", "payment_request_id"])
def test_one_answer_reaches_every_order_that_names_the_reference(world, column):
    world.import_orders(*(world.order(id_, **{column: "copied"}) for id_ in ("1", "2")))
    world.later(hours=2)
    world.reconcile()
    assert [row["provider_status"] for row in world.rows("orders")] == ["not found"] * 2
