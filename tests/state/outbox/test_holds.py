"""Payments that wait for a decision before the shop hears of them."""

from datetime import timedelta

import pytest

from services.domain.errors import InputError
from services.state.outbox.hold_queries import count_held, holds_on, list_held
from services.workflows.decisions.deciding import decide
from services.workflows.decisions.queries import DecisionFilter, list_decisions
from services.workflows.imports.past import list_imports
from services.workflows.imports.withdrawing import withdraw
from tests import bodies
from tests.state.outbox.shops import (
    EVENTS,
    both,
    decide_on,
    events,
    pay,
    rebuild_one_by_one,
    settle,
    told,
)
from tests.world import FINANCE


@pytest.fixture
def world(new_world):
    return new_world(accounts=both(EVENTS))


@pytest.mark.parametrize(
    ("status", "amount", "currency", "kind"),
    [
        ("pending", "99.00", "USD", "amount_mismatch"),
        ("pending", "100.00", "EUR", "currency_mismatch"),
        ("cancelled", "100.00", "USD", "paid_not_recorded"),
    ],
)
def test_a_payment_that_differs_is_held_until_an_update(world, status, amount, currency, kind):
    world.import_orders(world.order("1001", status))
    payment = pay(world, amount, currency)
    assert told(world) == []
    (held,) = list_held(world.desk)
    assert held.case_id == world.one("exceptions", kind=kind)["id"]
    decide_on(world, kind)
    world.reconcile()
    assert told(world) == [("payment.succeeded", payment.id)]
    assert list_held(world.desk) == []


def test_a_transfer_for_another_user_is_held_and_its_reversal_is_not_told(world):
    world.import_orders(world.order("T1", "pending", "10", "USDT", user_id="ann"), account="funds")
    transfer = world.sixmm.create_transfer(order_no="T1", user="bob")
    settle(world)
    assert [row.held_for for row in list_held(world.desk)] == ["user_mismatch"]
    world.sixmm.advance_transfer(transfer, "REVERSED")
    world.work()
    assert (told(world), list_held(world.desk)) == ([], [])


def test_no_other_decision_releases_it(world):
    world.import_orders(world.order("1001", "pending"))
    pay(world, "99.00")
    world.import_orders(world.order("1001", "on-hold"))
    settle(world)
    decide_on(world, "paid_not_recorded")
    decide_on(world, "amount_mismatch", "dismiss")
    assert told(world) == []


def test_it_is_released_when_the_difference_goes_away(world):
    world.import_orders(world.order("1001", "pending"))
    payment = pay(world, "99.00")
    world.import_orders(world.order("1001", "pending", "99.00"))
    world.work()
    assert told(world) == [("payment.succeeded", payment.id)]


@pytest.mark.parametrize("shop_is_known", [True, False])
def test_a_second_payment_is_held_and_a_decision_covers_no_third(world, shop_is_known):
    if shop_is_known:
        world.import_orders(world.order("1001", "pending"))
    first, second = pay(world), pay(world)
    assert told(world) == [("payment.succeeded", first.id)]
    decide_on(world, "double_payment")
    pay(world)
    assert told(world) == [("payment.succeeded", first.id), ("payment.succeeded", second.id)]


def test_refunding_the_second_payment_tells_the_shop_nothing(world):
    first, second = pay(world), pay(world)
    world.waffo.create_refund(second)
    settle(world)
    assert told(world) == [("payment.succeeded", first.id)]
    assert (list_held(world.desk), world.open_cases()) == ([], [])


def test_a_refunded_payment_is_never_released(world):
    world.import_orders(world.order("1001", "cancelled"))
    world.waffo.create_refund(pay(world))
    settle(world)
    world.import_orders(world.order("1001", "pending"))
    world.work()
    assert [event["type"] for event in events(world)] == ["refund.succeeded"]


@pytest.mark.parametrize("shop_is_known", [True, False])
def test_refunding_the_announced_payment_does_not_fulfil_the_order_again(world, shop_is_known):
    if shop_is_known:
        world.import_orders(world.order("1001", "pending"))
    first, second = pay(world), pay(world)
    for payment in (first, second):
        world.waffo.create_refund(payment)
        settle(world)
        assert list_held(world.desk) == []
    assert [(e["type"], e["data"].get("order_still_paid")) for e in events(world)] == [
        ("payment.succeeded", None),
        ("refund.succeeded", True),
        ("refund.succeeded", False),
    ]


def test_refunding_a_second_payment_that_was_announced_as_authorised_tells_nothing_more(world):
    second = world.waffo.create_payment(order_id="1001", status="AUTHED_WAITING_CAPTURE")
    world.work()
    first = pay(world)
    world.waffo.advance_payment(second)
    settle(world)
    world.waffo.create_refund(second)
    settle(world)
    assert told(world) == [("payment.authorised", second.id), ("payment.succeeded", first.id)]


@pytest.mark.parametrize("shop_is_known", [True, False])
def test_a_decision_releases_only_the_payment_that_its_case_names(world, shop_is_known):
    if shop_is_known:
        world.import_orders(world.order("1001", "pending"))
    first, second, third = pay(world), pay(world), pay(world)
    assert world.one("exceptions", kind="double_payment")["object_id"] == third.id
    decide_on(world, "double_payment")
    settle(world)
    assert told(world) == [("payment.succeeded", first.id), ("payment.succeeded", third.id)]
    assert [row.object_id for row in list_held(world.desk)] == [second.id]


def test_a_decision_releases_the_earlier_payment_if_that_was_heard_of_last(world):
    world.import_orders(world.order("1001", "pending"))
    world.receiver_is_up = False
    first = world.waffo.create_payment(order_id="1001")
    world.later(minutes=2)
    world.receiver_is_up = True
    second = world.waffo.create_payment(order_id="1001")
    world.work()
    settle(world)
    settle(world)
    decide_on(world, "double_payment")
    assert told(world) == [("payment.succeeded", second.id), ("payment.succeeded", first.id)]


def test_a_second_payment_is_held_while_the_announced_one_is_contested(world):
    world.import_orders(world.order("1001", "pending"))
    first = pay(world)
    world.waffo.faults.add("down", only=first.id)
    world.post(bodies.payment("ORDER_CLOSE", first.id))
    pay(world)
    assert told(world) == [("payment.succeeded", first.id)]

    world.waffo.faults.clear()
    world.import_orders(world.order("1001", "processing"))
    world.reconcile()
    assert told(world) == [("payment.succeeded", first.id)]
    assert world.open_cases() == ["double_payment"]


def test_moving_the_announced_payment_to_another_order_does_not_fulfil_the_first_again(world):
    world.import_orders(world.order("1001", "pending"), world.order("1002", "pending"))
    earlier = world.waffo.create_payment(order_id="1001", notify=False)
    announced = pay(world)
    world.post(bodies.payment(id_=earlier.id, orderUpdatedAt=earlier.created_at.isoformat()))
    world.import_orders(world.order("1001", "processing"))
    settle(world)
    case = world.one("exceptions", kind="double_payment", object_id=announced.id)
    decide(world.desk, FINANCE, case["id"], case["version"], "link", "Meant", order_id="1002")
    settle(world)
    assert told(world) == [("payment.succeeded", announced.id), ("payment.linked", announced.id)]


def holds(world, payment):
    with world.desk.db.read() as connection:
        return holds_on(connection, "shop", [payment.id])


def test_a_dismissal_says_that_it_does_not_release_and_the_hold_still_shows(world):
    world.import_orders(world.order("1001", "pending"))
    payment = pay(world, "99.00")
    decide_on(world, "amount_mismatch", "dismiss")
    (decision,) = list_decisions(world.desk, DecisionFilter())
    assert f"does not release {payment.id}" in decision.evidence["effect"]
    (hold,) = holds(world, payment)
    assert decision.case_id in str(hold.explanation)
    assert (told(world), count_held(world.desk)) == ([], 1)


@pytest.mark.parametrize("action", ["dismiss", "resolve"])
def test_closing_a_case_can_release_its_payment(world, action):
    world.import_orders(world.order("1001", "pending"))
    payment = pay(world, "99.00")
    decide_on(world, "amount_mismatch", action, release=True)
    (decision,) = list_decisions(world.desk, DecisionFilter())
    assert decision.evidence["released"] == payment.id
    assert (told(world), holds(world, payment)) == ([("payment.succeeded", payment.id)], [])


def test_a_withheld_payment_stays_untold_until_that_is_taken_back(world):
    world.import_orders(world.order("1001", "pending"))
    payment = pay(world, "99.00")
    decide_on(world, "amount_mismatch", "dismiss", release=False)
    world.import_orders(world.order("1001", "processing", "99.00"))
    rebuild_one_by_one(world)
    assert [hold.withheld for hold in holds(world, payment)] == [True]
    assert (told(world), count_held(world.desk)) == ([], 0)
    decide_on(world, "amount_mismatch", "resolve", release=True)
    assert told(world) == [("payment.succeeded", payment.id)]


@pytest.mark.parametrize("status", ["cancelled", "pending"])
def test_a_release_ends_when_its_case_changes(world, status):
    world.import_orders(world.order("1001", "cancelled"))
    pay(world, "99.00")
    decide_on(world, "amount_mismatch")
    world.import_orders(world.order("1001", status, "990.00"))
    settle(world)
    decide_on(world, "paid_not_recorded")
    assert told(world) == []


@pytest.mark.parametrize("lost", ["100.00", "40.00"])
def test_no_decision_releases_a_payment_that_a_dispute_took(world, lost):
    world.import_orders(world.order("1001", "cancelled"))
    dispute = world.waffo.create_chargeback(pay(world), amount=lost)
    settle(world)
    world.waffo.advance_chargeback(dispute, "CASE_LOST")
    settle(world)
    with pytest.raises(InputError):
        decide_on(world, "paid_not_recorded")
    world.import_orders(world.order("1001", "pending"))
    settle(world)
    assert not [type_ for type_, _ in told(world) if type_.startswith("payment")]


def test_a_payment_stays_held_for_a_person_when_its_order_is_withdrawn(world):
    world.import_orders(world.order("1001", "pending"))
    payment = pay(world, "99.00")
    withdraw(world.desk, FINANCE, list_imports(world.desk)[0].id, "Another shop's file")
    settle(world)
    assert (told(world), world.open_cases()) == ([], ["amount_mismatch"])
    decide_on(world, "amount_mismatch", "resolve", release=True)
    assert told(world) == [("payment.succeeded", payment.id)]


def test_a_payment_for_an_id_that_two_shops_have_is_held_until_it_is_linked(world):
    earlier = world.clock() - timedelta(hours=2)
    main = world.order("1001", "pending", shop="main")
    world.import_orders(main, world.order("1001", "pending", shop="outlet", created_at=earlier))
    pay(world)
    assert told(world) == []
    with pytest.raises(InputError, match=r"Several orders have this id: 1001, 1001 \(outlet\)"):
        decide_on(world, "unlinked_reference", "link", order_id="1001")
    decide_on(world, "unlinked_reference", "link", order_id="1001 (outlet)")
    (event,) = events(world)
    assert (event["type"], event["data"]["shop"]) == ("payment.succeeded", "outlet")
