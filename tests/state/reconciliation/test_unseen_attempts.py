"""An order is called unpaid only when no attempt can have gone unseen."""

import json
from datetime import timedelta

import pytest

from services.admin.maintenance.verifying import compare_with_rebuild
from services.demo.imports import store_statement
from services.workflows.support.checkout import announce_order
from tests.state.reconciliation.stories import ALL_TIME, pay, settle
from tests.workflows.support.helpers import traced
from tests.world import START


def says_try_again(world):
    trace = traced(world, "1")
    advised = "you can try again" in str(trace.reply)
    assert advised != trace.do_not_charge_again
    return advised


def details(world):
    return " ".join(map(str, traced(world, "1").verdicts["money"].details))


def test_a_decline_says_nothing_of_a_second_attempt_whose_notification_was_lost(world):
    pay(world, "1", status="ORDER_CLOSE")
    pay(world, "1", lose=True)
    settle(world, world.order("1", "pending"))

    assert world.one("orders")["result"] == "unchecked"
    assert not says_try_again(world)
    assert "good" not in {traced(world, "1").verdicts[q].mood for q in ("money", "shop")}
    assert "one cannot be ruled out" in details(world)
    assert "To settle it, search for the order number" in details(world)


def test_a_decline_of_an_order_that_paydesk_does_not_know_rules_nothing_out(world):
    pay(world, "1", status="ORDER_CLOSE")
    world.derive()
    assert not says_try_again(world)


def test_an_attempt_that_the_shop_does_not_name_shows_that_there_may_be_more(world):
    pay(world, "1", status="ORDER_CLOSE")
    named = pay(world, "1", status="ORDER_CLOSE")
    settle(world, world.order("1", "failed", payment_request_id=named.request_id))
    assert (world.one("orders")["result"], says_try_again(world)) == ("unchecked", False)


def test_named_attempts_allow_another_try_only_while_the_shops_data_is_fresh(world):
    declined = pay(world, "1", status="ORDER_CLOSE")
    settle(world, world.order("1", "failed", payment_request_id=declined.request_id))
    assert (world.one("orders")["result"], says_try_again(world)) == ("matched", True)

    world.later(hours=5)
    assert not says_try_again(world)
    assert "Nothing was paid before 2026-06-01 01:00 UTC" in details(world)


def test_a_newer_file_that_names_only_the_last_attempt_does_not_hide_the_first(world):
    first = pay(world, "1", lose=True)
    world.waffo.faults.add("500", only=first.request_id)
    settle(world, world.order("1", "pending", payment_request_id=first.request_id))
    second = pay(world, "1", status="ORDER_CLOSE")
    settle(
        world, world.order("1", "failed", created_at=START, payment_request_id=second.request_id)
    )
    assert (world.one("orders")["result"], says_try_again(world)) == ("unchecked", False)


def test_an_attempt_announced_long_after_the_order_gets_its_time_to_be_made(world):
    def announce(request_id):
        order = {"order_id": "1", "status": "pending", "amount": "100.00", "currency": "USD"}
        more = {"created_at": START.isoformat(), "payment_request_id": request_id}
        announce_order(world.desk, "shop", json.dumps(order | more).encode())
        world.work()

    announce(pay(world, "1", status="ORDER_CLOSE").request_id)
    world.later(hours=3)
    announce("second")
    assert not says_try_again(world)

    pay(world, "1", request_id="second", lose=True)
    world.later(minutes=5)
    world.work()
    assert str(traced(world, "1").verdicts["money"].answer) == "Yes: 100.00 USD was paid"


@pytest.mark.parametrize(("status", "result"), [("failed", "matched"), ("paid", "mismatched")])
def test_complete_statements_settle_an_order_with_no_reference(world, status, result):
    settle(world, world.order("1", status))
    for days, expected in ((1, "unchecked"), (3, result)):
        world.later(days=days)
        store_statement(world.desk, "shop", [], complete=ALL_TIME)
        world.work()
        assert world.one("orders")["result"] == expected
    assert compare_with_rebuild(world.desk) == []


def test_a_paid_order_whose_only_known_attempt_failed_says_that_there_may_be_another(world):
    pay(world, "1", status="ORDER_CLOSE")
    settle(world, world.order("1"))
    assert "Another attempt cannot be ruled out" in world.one("mismatches")["summary"]
    assert not says_try_again(world)

    world.later(days=4)
    store_statement(world.desk, "shop", [], complete=ALL_TIME)
    world.derive()
    assert "cannot be ruled out" not in world.one("mismatches")["summary"]
    assert compare_with_rebuild(world.desk) == []


@pytest.mark.parametrize("status", ["completed", "pending"])
def test_an_order_of_another_method_is_no_match(world, status):
    settle(world, world.order("1", status, payment_method="stripe"))
    assert world.one("orders")["result"] == "other_method"
    counted = world.reconcile(start=START, end=START + timedelta(days=1))
    assert (counted["matched"], counted["other_method"]) == (0, 1)


@pytest.mark.parametrize("status", ["checkout-draft", "deleted"])
def test_an_order_that_was_never_placed_is_compared_only_if_money_names_it(world, status):
    settle(world, world.order("1", status))
    assert world.rows("orders") == []
    pay(world, "1")
    settle(world, world.order("1", status, created_at=START))
    assert world.open_cases() == ["paid_not_recorded"]


def test_a_newer_file_without_references_does_not_vouch_for_the_older_ones(world):
    pay(world, "1", request_id="first", status="ORDER_CLOSE")
    settle(world, world.order("1", "pending", payment_request_id="first"))
    assert world.one("orders")["result"] == "matched"

    pay(world, "1", lose=True)
    settle(world, world.order("1", "pending", created_at=START))

    assert world.one("orders")["result"] == "unchecked"
    assert not says_try_again(world)
