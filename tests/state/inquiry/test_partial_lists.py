"""What may be said about an order while a list is unread, out of date or too short."""

from datetime import timedelta

import pytest

from services.state.inquiry.lists import ListReader
from services.state.projection import catch_up
from tests.state.inquiry.listing_world import (
    assert_same_as_rebuilt,
    bring,
    results,
    run,
    stripe_world,
)
from tests.state.outbox.shops import told
from tests.workflows.support.helpers import traced
from tests.world import START


@pytest.fixture(autouse=True)
def no_retries(monkeypatch):
    monkeypatch.setattr("services.providers.api.ATTEMPTS", 1)


@pytest.fixture
def keyed(new_world):
    world = stripe_world(new_world, url=False)
    world.work()
    run(world, minutes=5)
    return world


def subscribe(world):
    world.stripe.create_subscription("100.00", "USD", order_id="1")
    world.later(days=5)


def test_a_wrong_amount_is_held_while_the_refunds_are_loaded_again(keyed):
    orders = [keyed.order(id_, "pending") for id_ in "12"]
    bring(keyed, *orders)
    keyed.stripe.create_payment("1.00", "USD", order_id="1")
    run(keyed, minutes=20)
    keyed.later(days=39)
    keyed.stripe.create_payment("1.00", "USD", order_id="2")
    keyed.stripe.faults.add("500", only="refunds")

    run(keyed, days=1)
    bring(keyed, *orders)
    run(keyed, minutes=20)

    assert (results(keyed), told(keyed)) == ({"1": "unchecked", "2": "unchecked"}, [])
    assert keyed.open_cases().count("amount_mismatch") == 2

    keyed.stripe.faults.clear()
    run(keyed, hours=1)
    assert (results(keyed), told(keyed)) == ({"1": "mismatched", "2": "mismatched"}, [])


def test_a_difference_waits_for_the_disputes_that_may_explain_it(new_world):
    def history(world):
        stripe = world.stripe
        for id_ in ("cancelled", "refunded"):
            payment = stripe.create_payment("100.00", "USD", order_id=id_)
            stripe.advance_dispute(stripe.create_dispute(payment), "lost")
        stripe.create_payment("100.00", "USD", order_id="paid")
        world.later(days=5)

    world = stripe_world(new_world, url=False, history=history)
    world.stripe.faults.add("500", only="disputes")
    names = ("cancelled", "paid", "refunded")
    bring(world, *(world.order(name, name, created_at=START) for name in names))
    world.work()
    assert [results(world)[name] for name in names] == ["unchecked", "matched", "unchecked"]

    world.stripe.faults.clear()
    run(world, hours=1)
    assert (set(results(world).values()), world.rows("exceptions")) == ({"matched"}, [])


def test_a_subscriptions_order_waits_for_the_invoices(new_world):
    world = stripe_world(new_world, url=False, history=subscribe)
    world.stripe.faults.add("500", only="invoices")
    bring(world, *(world.order(id_, created_at=START) for id_ in "12"))
    world.work()
    assert (results(world), world.open_cases()) == ({"1": "unchecked", "2": "unchecked"}, [])

    world.stripe.faults.clear()
    run(world, hours=1)
    assert results(world) == {"1": "matched", "2": "mismatched"}


def test_invoices_that_the_key_may_not_read_are_not_waited_for(new_world):
    world = stripe_world(new_world, url=False, history=lambda world: world.later(days=5))
    world.stripe.key.permissions.remove("invoice_read")
    bring(world, world.order("1", created_at=START))
    world.work()
    assert world.open_cases() == ["recorded_not_paid"]


def test_an_order_with_no_time_of_payment_may_be_paid_after_the_last_list(keyed):
    run(keyed, hours=2)
    keyed.stripe.key.expired = True
    keyed.later(days=1)
    keyed.stripe.create_payment("100.00", "USD", order_id="1")
    bring(keyed, *(keyed.order(id_, created_at=START + timedelta(hours=1)) for id_ in "12"))
    assert (results(keyed), keyed.open_cases()) == ({"1": "unchecked", "2": "unchecked"}, [])

    keyed.stripe.key.expired = False
    run(keyed, hours=1)
    assert results(keyed) == {"1": "matched", "2": "mismatched"}


def test_a_part_from_before_the_lists_is_not_called_missing(new_world):
    def history(world):
        world.stripe.create_payment("60.00", "USD", order_id="whole")
        world.later(days=100)
        for id_ in ("whole", "short"):
            world.stripe.create_payment("40.00", "USD", order_id=id_)
        world.later(days=20)

    world = stripe_world(new_world, url=False, history=history)
    bring(world, *(world.order(id_, created_at=START) for id_ in ("whole", "short")))
    world.work()
    assert (set(results(world).values()), world.open_cases()) == ({"unchecked"}, [])

    world.reconcile()
    assert (results(world), told(world)) == ({"whole": "matched", "short": "mismatched"}, [])
    assert_same_as_rebuilt(world)


@pytest.mark.parametrize(("amount", "may_be_paid"), [("100.00", True), ("99.00", False)])
def test_a_payment_that_names_no_order_may_be_this_ones(keyed, amount, may_be_paid):
    bring(keyed, keyed.order("1", "pending"))
    payment = keyed.stripe.create_payment(amount, "USD")
    run(keyed, minutes=10)

    trace = traced(keyed, "1")
    assert trace.do_not_charge_again == may_be_paid
    assert any(payment.id in str(line) for line in trace.verdicts["money"].details) == may_be_paid


def test_an_unpaid_order_is_unchecked_until_a_payment_like_it_has_an_order(keyed):
    orders = keyed.order("1", "pending"), keyed.order("2", "pending", "99.00")
    bring(keyed, *orders)
    run(keyed, minutes=20)
    assert results(keyed) == {"1": "matched", "2": "matched"}

    payment = keyed.stripe.create_payment("100.00", "USD")
    run(keyed, minutes=10)
    assert (results(keyed)["1"], results(keyed)["2"]) == ("unchecked", "matched")
    assert payment.id in keyed.one("orders", id="1")["reason"]
    assert_same_as_rebuilt(keyed)

    bring(keyed, keyed.order("3", transaction_id=payment.id))
    assert results(keyed) == dict.fromkeys("123", "matched")
    assert_same_as_rebuilt(keyed)


def test_a_subscriptions_first_order_waits_until_its_payment_is_explained(keyed):
    keyed.stripe.create_subscription("100.00", "USD", order_id="1")
    bring(keyed, *(keyed.order(id_, paid_at=keyed.clock()) for id_ in "12"))
    for path in ("subscriptions", "payment_intents"):
        keyed.stripe.faults.add("500", only=path)
    run(keyed, minutes=40)
    assert (results(keyed)["1"], keyed.rows("exceptions")) == ("unchecked", [])
    assert_same_as_rebuilt(keyed)

    keyed.stripe.faults.clear()
    run(keyed, minutes=15)
    assert results(keyed) == {"1": "matched", "2": "mismatched"}
    assert [case["order_id"] for case in keyed.rows("exceptions")] == ["2"]


def test_a_payment_that_is_listed_and_not_yet_derived_is_not_ruled_out(new_world):
    def history(world):
        world.stripe.create_payment("100.00", "USD", order_id="1")
        world.later(days=1)

    world = stripe_world(new_world, url=False, history=history)
    bring(world, world.order("1", "pending", created_at=START))
    ListReader(world.desk, world.desk.account("stripe")).read_all()
    assert str(traced(world, "1").verdicts["money"].answer) == "Cannot tell"

    catch_up(world.desk)
    assert "100.00 USD" in str(traced(world, "1").verdicts["money"].answer)
