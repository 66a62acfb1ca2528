"""A provider's list of events: nothing is missed, and what never arrived is shown honestly."""

from datetime import timedelta

import httpx
import pytest

from services.state.deliveries.queries import EVERYTHING, list_deliveries
from services.state.incidents.queries import list_incidents
from services.workflows.recovery.diagnosis import diagnosis_of
from tests.admin.maintenance.restoring import restore, take_backup
from tests.state.deliveries.scenes import stay_up
from tests.state.inquiry.listing_world import (
    assert_same_as_rebuilt,
    blind,
    bring,
    fact_counts,
    run,
    stripe_world,
)
from tests.state.outbox.shops import RELAY, events, told
from tests.world import START

PAID = "payment_intent.succeeded"


@pytest.fixture
def world(new_world):
    world = stripe_world(new_world)
    world.work()
    world.later(seconds=30)
    return world


@pytest.fixture
def keyed(new_world):
    """It has no public URL."""
    world = stripe_world(new_world, url=False)
    world.work()
    world.later(seconds=30)
    return world


def pay(world, order_id="1", **more):
    bring(world, world.order(order_id, "pending"))
    return world.stripe.create_payment("100.00", "USD", order_id=order_id, **more)


def add_failing_endpoint(world):
    """Another system's, which is sent every type."""
    send = world.courier.send
    world.courier.send = lambda url, *rest: (
        httpx.Response(500) if "other" in url else send(url, *rest)
    )
    world.stripe.add_endpoint("https://other.test/hook")


def delivery(world, event_type=PAID):
    row = world.one("deliveries", direction="inbound", event_type=event_type)
    return {key: row[key] for key in ("state", "estimated", "stored", "recovered", "next_retry_at")}


def undelivered(world):
    rows = world.rows("deliveries", direction="inbound")
    return sorted((row["event_type"], row["state"]) for row in rows if row["state"] != "delivered")


def test_an_event_that_never_arrives_is_recovered_and_announced_once(world):
    payment = pay(world, lose=True)

    run(world, minutes=5)

    missed = {"estimated": True, "stored": False, "recovered": True, "next_retry_at": None}
    assert delivery(world) == missed | {"state": "retrying"}
    assert told(world) == [("payment.succeeded", payment.id)]
    assert world.one("events", type=PAID)["receipts"] == 0

    run(world, days=4)

    assert delivery(world) == missed | {"state": "failed"}
    assert told(world) == [("payment.succeeded", payment.id)]
    assert_same_as_rebuilt(world)


def test_three_failed_events_of_one_payment_are_one_case_until_the_shop_has_it(new_world):
    world = stripe_world(new_world, events_url=None)
    world.work()
    run(world, seconds=30)
    world.stripe.create_payment("100.00", "USD", order_id="1", lose=True)
    run(world, seconds=30)
    # Something else arrives, so this is no silence.
    world.stripe.create_payment("1.00", "USD", status="requires_payment_method")
    world.reconcile()

    run(world, days=4)
    assert world.open_cases() == ["delivery_failed"]

    bring(world, world.order("1", created_at=START))
    assert world.open_cases() == []


def test_without_the_events_permission_objects_are_listed_and_open_ones_asked_about(new_world):
    world = stripe_world(new_world, url=False)
    world.stripe.key.permissions.remove("event_read")
    refund = world.stripe.create_refund(pay(world), status="pending")
    world.work()
    world.later(hours=5)
    world.work()
    world.stripe.advance_refund(refund, "succeeded")

    run(world, hours=5)

    assert world.one("refunds")["status"] == "succeeded"
    assert blind(world) == ["unlisted"]


def test_a_listed_event_and_its_late_notification_are_one_event(world):
    world.reconfigure(accounts={"stripe": RELAY})
    world.receiver_is_up = False
    payment = pay(world)
    run(world, minutes=5)
    assert [request.url.path for request in world.handler.received] == ["/events"]

    world.receiver_is_up = True
    run(world, hours=3)

    assert undelivered(world) == []
    event = world.one("events", type=PAID)
    assert (event["receipts"], event["bodies"]) == (1, 1)
    assert told(world) == [("payment.succeeded", payment.id)]
    relayed = [r for r in world.handler.received if r.url.path == "/relay"]
    assert len(relayed) == len(world.stripe.events_about(payment)) + 1
    assert blind(world) == []


def test_events_that_have_arrived_add_no_rows(world):
    pay(world)
    world.work()
    world.reconcile()
    stored = fact_counts(world)

    run(world, minutes=5)

    assert fact_counts(world) == stored
    assert stored["events"] == stored["receipts"]


@pytest.mark.parametrize("lag", [timedelta(minutes=8), timedelta(minutes=90)])
def test_an_event_that_shows_late_is_still_found(keyed, lag):
    refund = keyed.stripe.create_refund(pay(keyed))
    run(keyed, days=1)
    keyed.stripe.list_lag = lag
    keyed.stripe.advance_refund(refund, "failed")

    for _ in range(4):
        run(keyed, minutes=5 if lag < timedelta(minutes=10) else 60)

    assert keyed.one("refunds")["status"] == "failed"


def test_an_account_with_no_url_hears_of_no_failure_outage_or_silence(keyed):
    add_failing_endpoint(keyed)
    paid = [pay(keyed, str(number)).id for number in range(6)]

    for hours in (1, 2, 100):
        run(keyed, hours=hours)

    assert keyed.rows("deliveries", direction="inbound") == []
    assert (list_incidents(keyed.desk), blind(keyed)) == ([], [])
    assert set(keyed.open_cases()) <= {"paid_not_recorded"}
    assert sorted(told(keyed)) == sorted(("payment.succeeded", id_) for id_ in paid)

    keyed.reconfigure(accounts={"stripe": {"secrets": [keyed.stripe.secret]}})
    keyed.reconcile()
    assert keyed.rows("deliveries", direction="inbound") == []


def test_with_no_url_a_feed_that_stops_is_a_blind_spot(keyed):
    keyed.stripe.key.expired = True

    run(keyed, hours=1)

    assert blind(keyed) == ["unlisted"]


def test_a_type_that_only_another_endpoint_gets_is_no_failure_of_ours(world):
    world.stripe.endpoint.enabled_events = ["payment_intent.created", PAID]
    add_failing_endpoint(world)
    pay(world)

    run(world, minutes=5)

    assert undelivered(world) == []


def test_an_event_that_no_endpoint_is_owed_was_not_sent(world):
    world.stripe.disable_endpoint()
    pay(world)

    run(world, minutes=5)

    assert undelivered(world) == [(PAID, "not_sent")]
    (row,) = list_deliveries(world.desk, EVERYTHING)
    assert "owes it to no endpoint" in str(
        diagnosis_of(world.desk, "stripe", row.delivery).evidence
    )


def test_a_change_to_an_old_payment_is_news_and_the_payment_is_not(new_world):
    made = {}

    def history(world):
        made["paid"] = world.stripe.create_payment("100.00", "USD")
        made["open"] = world.stripe.create_payment("5.00", "USD", status="requires_payment_method")
        world.later(days=200)

    world = stripe_world(new_world, url=False, history=history)
    world.work()
    world.later(minutes=1)
    refund = world.stripe.create_refund(made["paid"])
    world.stripe.attempt_payment(made["open"])

    run(world, minutes=5)
    run(world, minutes=20)

    assert sorted(told(world)) == [
        ("payment.succeeded", made["open"].id),
        ("refund.succeeded", refund.id),
    ]


def test_after_more_than_thirty_days_the_objects_are_listed_instead(keyed):
    refund = keyed.stripe.create_refund(pay(keyed))
    run(keyed, days=20)
    keyed.later(days=1)
    keyed.stripe.advance_refund(refund, "failed")
    missed = keyed.stripe.create_payment("5.00", "USD")

    run(keyed, days=40)

    assert keyed.one("refunds")["status"] == "failed"
    assert keyed.one("payments", id=missed.id)["status"] == "succeeded"
    assert blind(keyed) == []


def test_a_restored_store_finds_what_it_lost_and_repeats_only_the_same_event(world):
    backup = take_backup(world)
    world.later(minutes=30)
    payment = pay(world)
    world.work()
    (announced,) = events(world)
    world.later(minutes=30)
    restore(world, backup)

    run(world, seconds=30)

    assert world.one("payments")["id"] == payment.id
    assert undelivered(world) == [(PAID, "delivered_elsewhere")]
    assert {event["id"] for event in events(world)} == {announced["id"]}
    assert blind(world) == []


def test_a_refund_that_arrives_does_not_hide_the_lost_event_of_its_payment(world):
    payment = pay(world, lose=True)
    world.later(minutes=10)
    world.stripe.create_refund(payment)
    world.work()
    assert delivery(world)["state"] == "retrying"


def test_a_lost_decline_is_not_hidden_by_the_next_one(world):
    payment = pay(world, decline="insufficient_funds", lose=True)
    run(world, minutes=5)
    world.stripe.attempt_payment(payment, decline="insufficient_funds")
    run(world, minutes=5)

    assert ("payment_intent.payment_failed", "retrying") in undelivered(world)


def test_a_silence_is_an_incident_but_hides_nothing_while_the_events_are_listed(world):
    pay(world, "0")
    run(world, seconds=30)
    run(world, seconds=30)
    for number in "123":
        pay(world, number, lose=True)
    stay_up(world, minutes=70)
    world.work()
    assert (len(list_incidents(world.desk)), blind(world)) == (1, [])
    assert "outage" in world.open_cases()

    world.stripe.faults.add("down")
    stay_up(world, minutes=40)
    assert blind(world) == ["silence"]
