"""Which changes the shop is told of."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from pydantic import ValidationError
from standardwebhooks import Webhook

from services.domain.objects import Ref
from services.state.outbox import announce
from services.state.passes import Pass
from services.state.projection import deriving
from tests.state.outbox.shops import (
    EVENTS,
    SECRET,
    both,
    decide_on,
    events,
    import_as_history,
    onward,
    rebuild_one_by_one,
    told,
)
from tests.world import START


@pytest.fixture
def world(new_world):
    return new_world(accounts=both(EVENTS))


def test_the_library_verifies_an_event_that_has_no_personal_data(new_world):
    world = new_world(accounts=both(EVENTS), now=datetime.now(UTC))
    payment = world.waffo.create_payment("2258.45", order_id="1001", user="ann@example.com")
    world.work()
    (request,) = world.handler.received
    event = Webhook(SECRET).verify(request.content, dict(request.headers))
    assert (event["type"], event["id"]) == ("payment.succeeded", request.headers["webhook-id"])
    wanted = {"id": payment.id, "amount": "2258.45", "currency": "USD", "order_id": "1001"}
    assert wanted.items() <= event["data"].items()
    assert b"ann@" not in request.content
    with world.desk.db.read() as connection:
        sealed = connection.exec_driver_sql("SELECT sealed FROM bodies").scalars().all()
    assert not any(b"2258.45" in bytes(body) for body in sealed)


@pytest.mark.parametrize("secret", ["hunter2", "whsec_", "whsec_c2hvcnQ=", "whsec_" + "é" * 40])
def test_a_secret_that_cannot_sign_is_refused(world, secret):
    with pytest.raises(ValidationError, match="events_secret"):
        world.reconfigure(accounts={"shop": {"events_secret": secret}})


def test_one_change_has_one_id_whoever_saw_it_first(new_world):
    ids = []
    for inquiry_first in (True, False):
        world = new_world(accounts=both(EVENTS))
        world.receiver_is_up = not inquiry_first
        payment = world.waffo.create_payment(order_id="1001")
        world.derive()
        world.import_orders(world.order("1001", "pending", payment_request_id=payment.request_id))
        world.reconcile()
        assert told(world) == [("payment.succeeded", payment.id)]
        world.receiver_is_up = True
        world.later(hours=1)
        world.reconcile()
        assert world.one("events")["object_id"] == payment.id
        ids += [event["id"] for event in events(world)]
    assert len(ids) == 2
    assert ids[0] == ids[1]


def test_each_step_is_told_in_order(world):
    payment = world.waffo.create_payment(status="AUTHED_WAITING_CAPTURE")
    for change in (world.waffo.advance_payment, lambda p: world.waffo.create_refund(p, "10.00")):
        world.derive()
        change(payment)
    world.work()
    assert [(e["type"], e["data"]["change"], e["data"]["previous"]) for e in events(world)] == [
        ("payment.authorised", 1, None),
        ("payment.succeeded", 2, "authorised"),
        ("refund.succeeded", 1, None),
    ]


def test_a_late_paid_after_a_full_refund_fulfils_nothing(world):
    world.receiver_is_up = False
    payment = world.waffo.create_payment("80.00")
    world.derive()
    world.receiver_is_up = True
    refund = world.waffo.create_refund(payment)
    world.work()
    world.later(hours=1)
    world.work()
    assert world.one("events", object_id=payment.id)
    assert told(world) == [("refund.succeeded", refund.id)]


def test_a_failed_attempt_is_not_told_after_a_paid_one(world):
    declined = world.waffo.create_payment(order_id="1001", status="PAY_IN_PROGRESS", notify=False)
    paid = world.waffo.create_payment(order_id="1001")
    world.work()
    world.waffo.advance_payment(declined, "ORDER_CLOSE")
    alone = world.waffo.create_payment(order_id="1002", status="ORDER_CLOSE")
    world.work()
    assert told(world) == [("payment.succeeded", paid.id), ("payment.failed", alone.id)]


def test_a_reversal_is_no_second_deposit(world):
    transfer = world.sixmm.create_transfer("10.12345678")
    world.work()
    reversal = world.sixmm.reverse(transfer)
    world.work()
    world.reconcile()
    assert events(world)[0]["data"]["amount"] == "10.12345678"
    assert sorted(told(world)) == [
        ("reversal.succeeded", reversal.order_no),
        ("transfer.reversed", transfer.order_no),
        ("transfer.succeeded", transfer.order_no),
    ]


def test_a_contested_payment_is_told_once_an_inquiry_settles_it(world):
    payment = world.waffo.create_payment(status="ORDER_CLOSE")
    world.waffo.advance_payment(payment)
    world.derive()
    assert onward(world) == []
    world.later(seconds=1)
    world.work()
    assert told(world) == [("payment.succeeded", payment.id)]


def test_a_payment_that_names_no_merchant_is_not_told(world):
    result = {"acquiringOrderId": "A1", "orderStatus": "PAY_SUCCESS", "merchantOrderId": "1001"}
    result |= {"orderAmount": "5.00", "orderCurrency": "USD"}
    world.post({"eventType": "PAYMENT_NOTIFICATION", "result": result})
    world.work()
    assert world.one("payments")["confirmed"] is False
    assert told(world) == []


def test_renewals_are_no_second_payments_and_a_new_card_is_no_sale(world):
    subscription = world.waffo.create_subscription("10.00")
    world.work()
    world.later(days=31)
    world.waffo.renew(subscription)
    world.waffo.create_payment("0.00")
    world.work()
    paid = [e["data"]["period"] for e in events(world) if e["type"] == "payment.succeeded"]
    assert paid == ["1", "2"]
    assert told(world).count(("subscription.active", subscription.id)) == 1


def test_history_is_not_told_even_when_an_inquiry_adds_to_it(new_world):
    world = new_world(accounts=both(EVENTS | {"listening_since": START - timedelta(days=9)}))
    world.waffo.create_payment(lose=True)
    pending = world.waffo.create_payment(status="PAY_IN_PROGRESS", lose=True)
    world.waffo.advance_payment(pending, notify=False)
    world.later(days=2)
    import_as_history(world)
    world.derive()
    world.reconcile()
    assert [row["status"] for row in world.rows("payments")] == ["PAY_SUCCESS"] * 2
    assert told(world) == []


def test_a_payment_from_before_listening_is_told_only_by_a_decision(new_world):
    world = new_world(accounts=both(EVENTS | {"listening_since": START + timedelta(days=1)}))
    payment = world.waffo.create_payment(order_id="1001", notify=False)
    order = world.order("1001", "pending", payment_request_id=payment.request_id)
    world.later(days=2)
    world.import_orders(order)
    world.reconcile()
    assert told(world) == []
    decide_on(world, "paid_not_recorded")
    assert told(world) == [("payment.succeeded", payment.id)]


def test_an_undated_payment_that_the_shop_booked_before_listening_is_not_told(new_world, undated):
    world = new_world(accounts=both(EVENTS | {"listening_since": START + timedelta(days=1)}))
    orders = []
    for status in ("paid", "pending"):
        payment = world.waffo.create_payment(order_id=status, notify=False)
        orders.append(world.order(status, status, payment_request_id=payment.request_id))
    world.later(days=2)
    world.import_orders(*orders)
    world.reconcile()
    assert told(world) == [("payment.succeeded", payment.id)]


def test_a_url_set_later_gets_only_what_follows(new_world):
    world = new_world()
    world.waffo.create_payment()
    world.work()
    world.reconfigure(accounts=both(EVENTS))
    world.reconcile()
    rebuild_one_by_one(world)
    new = world.waffo.create_payment()
    world.work()
    assert told(world) == [("payment.succeeded", new.id)]


@pytest.mark.parametrize("backwards", [False, True])
def test_a_rebuild_sends_nothing_and_releases_nothing(world, backwards):
    for status in ("ORDER_CLOSE", "PAY_SUCCESS", "PAY_SUCCESS", "ORDER_CLOSE"):
        world.waffo.create_payment(order_id="1001", status=status)
        world.later(minutes=1)
        world.work()
    before = told(world), world.rows("exceptions")
    assert [type_ for type_, _ in before[0]] == ["payment.failed", "payment.succeeded"]
    rebuild_one_by_one(world, backwards=backwards)
    assert (told(world), world.rows("exceptions")) == before


def test_a_key_is_announced_once_and_is_spent_without_a_url(new_world):
    def say(key):
        with deriving(world.desk, "shop") as connection:
            pass_ = Pass(world.desk, connection, world.desk.account("shop"), world.clock())
            data = {"amount": Decimal("1.50"), "key": key}
            announce(pass_, Ref("subscription", "S1"), "subscription.noted", data, key)

    world = new_world()
    say("early")
    world.reconfigure(accounts=both(EVENTS))
    for key in ("early", "late", "late"):
        say(key)
    world.work()
    assert [(e["data"]["key"], e["data"]["amount"]) for e in events(world)] == [("late", "1.50")]


def test_a_renewal_stays_paid_until_all_of_it_is_refunded(world):
    payment = world.waffo.create_subscription("30.00").last_payment
    world.work()
    for amount in ("10.00", "20.00"):
        world.later(minutes=1)
        world.waffo.create_refund(payment, amount)
        world.work()
    refunds = [event for event in events(world) if event["type"] == "refund.succeeded"]
    assert [refund["data"]["order_still_paid"] for refund in refunds] == [True, False]
