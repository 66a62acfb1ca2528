"""Disputes, part payments and refunds count the same for whoever asks about an order."""

from decimal import Decimal

import pytest

from services.admin.maintenance.verifying import compare_with_rebuild
from services.state.reconciliation.ledger import Ledger
from services.state.reconciliation.queries import load_detail
from tests.state.reconciliation.stories import lose_dispute, pay, settle
from tests.workflows.support.helpers import traced
from tests.world import START


def ledger(world):
    return Ledger.of(load_detail(world.desk, "shop", "1")[1])


def mismatches(world):
    return sorted((row["kind"], row["amount"]) for row in world.rows("mismatches"))


@pytest.mark.parametrize(
    ("lost", "status", "refunded"),
    [
        ("49.00", "failed", None),
        ("49.00", "cancelled", "0"),
        ("49.00", "refunded", "49.00"),
        ("49.00", "completed", "0"),
        ("51.30", "failed", None),
        ("30.00", "completed", "30.00"),
        ("30.00", "completed", "0"),
    ],
)
def test_a_lost_dispute_matches_however_the_shop_books_it(world, lost, status, refunded):
    lose_dispute(world, pay(world, "1", "49.00"), lost)
    settle(world, world.order("1", status, "49.00", refunded=refunded))
    order = world.one("orders")
    assert (order["result"], mismatches(world)) == ("matched", [])
    assert "lost in a dispute" in order["reason"]
    assert "went back to your bank" in str(traced(world, "1").reply)


def test_what_a_partial_dispute_leaves_is_still_held_for_a_failed_order(world):
    lose_dispute(world, pay(world, "1", "49.00"), "30.00")
    settle(world, world.order("1", "failed", "49.00"))
    assert mismatches(world) == [("paid_not_recorded", "19.00")]


def test_an_order_put_on_hold_for_a_dispute_waits_for_its_outcome(world):
    dispute = world.waffo.create_chargeback(pay(world, "1", "49.00"))
    settle(world, world.order("1", "on-hold", "49.00", paid_at=START))
    assert (world.one("orders")["result"], mismatches(world)) == ("unchecked", [])

    world.waffo.advance_chargeback(dispute, "CASE_WON")
    settle(world, world.order("1", "on-hold", "49.00", paid_at=START, created_at=START))
    assert mismatches(world) == [("paid_not_recorded", "49.00")]


@pytest.mark.parametrize(
    ("first", "second", "in_dispute", "lost"),
    [
        ("CASE_LOST", "ACTION_REQUIRED", 0, 49),
        ("CASE_LOST", "CASE_LOST", 0, 49),
        ("CASE_LOST", "CASE_WON", 0, 0),
        ("CASE_WON", "ACTION_REQUIRED", 49, 0),
        ("ESCALATE_TO_2ND_CYCLE", "ACTION_REQUIRED", 49, 0),
        ("ESCALATE_TO_2ND_CYCLE", "CASE_LOST", 0, 49),
    ],
)
def test_two_cycles_of_one_dispute_count_once(world, first, second, in_dispute, lost):
    payment = pay(world, "1", "49.00")
    opened = world.waffo.create_chargeback(payment, status=first)
    world.waffo.create_chargeback(payment, status=second, first_cycle=opened)
    settle(world, world.order("1", amount="49.00"))
    money = ledger(world).total(ledger(world).paid)
    assert (money.in_dispute, money.lost, money.kept) == (in_dispute, lost, 49 - lost)


def test_a_duplicate_lost_in_a_dispute_hides_no_refund_of_the_other_payment(world):
    kept = pay(world, "1")
    lose_dispute(world, pay(world, "1"))
    world.waffo.create_refund(kept, "30.00")
    settle(world, world.order("1", refunded="0"))
    assert mismatches(world) == [("unexpected_refund", "30.00")]


@pytest.mark.parametrize(
    ("amounts", "expected", "owed"),
    [
        (["20.00", "29.00"], [], "0"),
        (["10.00", "10.00", "29.00"], [], "0"),
        (["20.00", "10.00"], [("amount_mismatch", "19.00")], "19"),
        (["20.00", "30.00"], [("amount_mismatch", "1.00")], "0"),
        (["20.00", "29.00", "49.00"], [("double_payment", "29.00")], "0"),
        (["20.00", "29.00", "29.00"], [("double_payment", "29.00")], "0"),
        (["4.90", "49.00"], [("double_payment", "4.90")], "0"),
    ],
)
def test_parts_are_added_up_before_they_are_compared(world, amounts, expected, owed):
    for amount in amounts:
        pay(world, "1", amount)
        world.later(minutes=1)
    settle(world, world.order("1", amount="49.00"))
    assert mismatches(world) == expected
    assert ledger(world).owed == Decimal(owed)
    assert compare_with_rebuild(world.desk) == []


def test_a_part_that_is_refunded_on_both_sides_leaves_the_order_matched(world):
    first = pay(world, "1", "20.00")
    pay(world, "1", "29.00")
    world.waffo.create_refund(first)
    settle(world, world.order("1", amount="49.00", refunded="20.00"))
    assert world.one("orders")["result"] == "matched"


@pytest.mark.parametrize(
    ("ordered", "paid", "verdict", "reply"),
    [
        (("1980", "JPY"), ("198000", "JPY"), "196,020 JPY too much", "196,020 JPY more than"),
        (("49.00", "USD"), ("4.90", "USD"), "44.10 USD too little", "44.10 USD less than"),
        (("49.00", "USD"), ("49.00", "EUR"), "the order is for 49.00 USD", "another currency"),
    ],
)
def test_verdict_and_reply_name_a_wrong_amount(world, ordered, paid, verdict, reply):
    pay(world, "1", *paid)
    settle(world, world.order("1", "paid", *ordered))
    trace = traced(world, "1")
    assert trace.verdicts["money"].mood == "bad"
    assert verdict in str(trace.verdicts["money"].answer)
    assert reply in str(trace.reply)
    assert "will write to you" in str(trace.reply)


def test_verdict_and_reply_name_an_open_refund_and_an_open_dispute(world):
    payment = pay(world, "1", "49.00")
    world.waffo.create_refund(payment, "9.00", status="REFUND_IN_PROGRESS")
    world.waffo.create_chargeback(payment, "40.00")
    settle(world, world.order("1", amount="49.00"))
    trace = traced(world, "1")
    assert str(trace.verdicts["money"].answer) == (
        "Yes: 49.00 USD was paid, and 9.00 USD is being refunded, and 40.00 USD is in dispute"
    )
    assert "A refund of 9.00 USD is in progress" in str(trace.reply)
    assert "dispute over 40.00 USD" in str(trace.reply)
