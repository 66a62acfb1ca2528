import random
from datetime import timedelta
from decimal import Decimal

import pytest
from sqlalchemy import select

from services.admin.maintenance.verifying import compare_with_rebuild
from services.demo.imports import store_statement
from services.domain.objects import Snapshot
from services.state.reconciliation.model import MISMATCH_KINDS
from services.state.reconciliation.queries import ComparisonFilter, list_comparisons, result_counts
from services.store.tables.cases import case_history
from tests.state.reconciliation.stories import (
    ALL_TIME,
    FAULTS,
    HARMLESS,
    OTHER_METHODS,
    pay,
    renew_under,
    settle,
)
from tests.world import START


def found(world):
    return sorted((row["order_id"], row["kind"]) for row in world.rows("mismatches"))


def comparison(world, key="1"):
    (row,) = list_comparisons(world.desk, ComparisonFilter(key=key))
    return row.comparison


def on_statement(object_id, amount="100.00", at=START, **more):
    said = {"status": "PAY_SUCCESS", "currency": "USD", "changed_at": at} | more
    return Snapshot("payment", object_id, amount=Decimal(amount), **said)


@pytest.mark.parametrize("story", FAULTS)
def test_a_fault_is_one_mismatch_with_one_exception(world, story):
    settle(world, *story(world, "1"))
    assert found(world) == [("1", FAULTS[story])]
    assert world.open_cases() == [FAULTS[story]]


@pytest.mark.parametrize("story", HARMLESS)
def test_what_is_harmless_matches(world, story):
    settle(world, *story(world, "1"))
    assert world.one("orders", id="1")["result"] == "matched"
    assert world.rows("mismatches") == world.rows("exceptions") == []


def test_planted_faults_are_all_found_among_thousands_of_clean_orders(world):
    chance = random.Random(7)
    names = [str(number) for number in chance.sample(range(10_000, 99_999), 3100)]
    records, planted, statement = [], [], []
    for story in [*FAULTS, *HARMLESS, *OTHER_METHODS] * 2:
        records += story(world, name := names.pop())
        planted += [(name, FAULTS[story])] if story in FAULTS else []
    transfer = world.sixmm.create_transfer(user="mallory")
    planted.append((transfer.order_no, "user_mismatch"))
    funds = world.order(transfer.order_no, amount="10", currency="USDT", user_id="alice")
    settle(world, funds, account="funds")
    settle(world, *records)
    clean = []
    for name in names[:3000]:
        currency, places = chance.choice([("USD", -2), ("JPY", 0), ("KWD", -3)])
        amount = Decimal(chance.randrange(1, 10**6)).scaleb(places)
        statement.append(on_statement(f"A{name}", amount, order_id=name, currency=currency))
        clean.append(world.order(name, amount=amount, currency=currency))
    store_statement(world.desk, "shop", statement)
    world.import_orders(*clean, complete=ALL_TIME)

    assert {kind for _, kind in planted} == set(MISMATCH_KINDS)
    assert found(world) == sorted(planted)
    assert world.open_cases() == sorted(kind for _, kind in planted)
    assert result_counts(world.desk) == {
        "matched": 3000 + 2 * len(HARMLESS),
        "mismatched": len(planted),
        "waiting": 0,
        "unchecked": 0,
        "other_method": 2 * len(OTHER_METHODS),
    }


def test_a_young_difference_waits_and_opens_nothing_until_it_has_settled(world):
    pay(world, "1")
    world.later(minutes=1)
    world.import_orders(world.order("1", "pending", created_at=START))
    world.work()
    assert (comparison(world).standing, world.open_cases()) == ("waiting", [])
    listed = [ComparisonFilter(standing=standing) for standing in ("waiting", "unchecked")]
    assert [len(list_comparisons(world.desk, wanted)) for wanted in listed] == [1, 0]
    world.later(minutes=15)
    world.work()
    assert (comparison(world).standing, world.open_cases()) == ("mismatched", ["paid_not_recorded"])


def test_a_payment_newer_than_the_shops_data_waits_for_newer_data(world):
    order = world.order("1", "pending")
    world.import_orders(order)
    world.later(minutes=1)
    pay(world, "1")
    world.later(hours=5)
    world.work()
    assert (comparison(world).standing, world.open_cases()) == ("waiting", [])
    settle(world, order)
    assert world.open_cases() == ["paid_not_recorded"]


def test_a_mismatch_that_goes_away_resolves_its_exception_with_the_evidence(world):
    pay(world, "1")
    settle(world, world.order("1", "on-hold"))
    settle(world, world.order("1", "completed", created_at=START))
    assert world.one("exceptions")["state"] == "resolved"
    with world.desk.db.read() as connection:
        notes = connection.scalars(select(case_history.c.note).order_by(case_history.c.id)).all()
    assert "shop: completed; provider: PAY_SUCCESS" in str(notes[-1])


def test_a_lost_notification_is_made_up_for_by_inquiry_within_minutes(world):
    payment = pay(world, "1", lose=True)
    world.import_orders(world.order("1", "pending", payment_request_id=payment.request_id))
    world.later(minutes=3)
    world.work()
    assert world.one("payments")["status"] == "PAY_SUCCESS"
    assert (comparison(world).notified_status, comparison(world).taken) == (None, 100)


def test_an_unreadable_answer_is_unchecked_and_asked_for_again(world):
    payment = pay(world, "1", notify=False)
    world.waffo.faults.add("html")
    settle(world, world.order("1", payment_request_id=payment.request_id))
    assert comparison(world).result == "unchecked"
    assert str(comparison(world).reason).startswith("Could not check")
    assert world.open_cases() == []
    world.waffo.faults.clear()
    world.later(minutes=10)
    world.work()
    assert comparison(world).result == "matched"


def test_an_attempt_that_expires_a_month_after_a_bank_transfer_changes_nothing(world):
    attempt = pay(world, "1", status="PAY_IN_PROGRESS")
    settle(world, world.order("1", "completed", payment_method="bacs"))
    world.later(days=31)
    world.waffo.advance_payment(attempt, "ORDER_CLOSE")
    world.work()
    order = world.one("orders")
    assert (order["status"], order["result"]) == ("completed", "other_method")
    assert world.rows("exceptions") == []


def test_refunding_the_second_payment_leaves_the_order_paid(world):
    order = world.order("1")
    pay(world, "1")
    world.later(minutes=45)
    second = pay(world, "1")
    settle(world, order)
    assert world.open_cases() == ["double_payment"]
    world.waffo.create_refund(second)
    world.work()
    assert (world.open_cases(), len(world.rows("payments"))) == ([], 2)
    assert str(comparison(world).reason) == "Paid on both sides"


def test_refunds_add_up_by_their_own_amounts_not_by_running_totals(world):
    payment = pay(world, "1", "50.00")
    refunds = [world.waffo.create_refund(payment, amount) for amount in ("2.00", "3.00")]
    rows = [
        world.order("1", amount="50", refunded="5.00", refund_request_id=refund.request_id)
        for refund in refunds
    ]
    settle(world, *rows)
    row = comparison(world)
    assert (row.result, row.refunded, row.provider_refunded) == ("matched", 5, 5)


def test_an_order_that_cannot_be_asked_about_is_unchecked(world):
    settle(world, world.order("1"))
    assert comparison(world).result == "unchecked"
    assert "cannot be asked by order id" in str(comparison(world).reason)


def test_money_with_no_order_is_unchecked_until_the_orders_are_declared_complete(world):
    pay(world, "1")
    settle(world, world.order("2", payment_method="cod"), complete=None)
    assert (comparison(world).result, found(world)) == ("unchecked", [])
    settle(world, world.order("2", payment_method="cod"))
    assert found(world) == [("1", "unlinked_reference")]


def test_a_refund_with_no_reference_is_missing_only_on_a_complete_statement(world):
    payment = pay(world, "1")
    settle(world, world.order("1", refunded="30", refunded_at=START))
    assert comparison(world).result == "unchecked"
    store_statement(world.desk, "shop", [on_statement(payment.id)], complete=ALL_TIME)
    world.work()
    assert found(world) == [], "it may yet be booked"

    world.later(days=3)
    store_statement(world.desk, "shop", [on_statement(payment.id)], complete=ALL_TIME)
    world.work()
    assert found(world) == [("1", "refund_not_at_provider")]


def test_a_payment_that_only_the_statement_knows_is_found(world):
    payment = pay(world, "forgotten", notify=False)
    settle(world, world.order("2", payment_method="cod"))
    assert found(world) == []
    store_statement(world.desk, "shop", [on_statement(payment.id)])
    world.derive()
    mismatch = world.one("mismatches")
    assert (mismatch["kind"], mismatch["object_id"]) == ("unlinked_reference", payment.id)


def test_a_renewal_needs_no_order_of_its_own(world):
    world.waffo.renew(world.waffo.create_subscription("10.00", order_id="1"))
    settle(world, world.order("1", amount="10"))
    assert (result_counts(world.desk)["matched"], world.open_cases()) == (2, [])


@pytest.mark.parametrize("exists", [True, False])
def test_a_renewal_has_no_order_only_once_the_provider_denies_its_subscription(world, exists):
    subscription = world.waffo.create_subscription(first_payment=None, notify=False)
    world.waffo.faults.add("500", only=subscription.id)
    payment = world.waffo.create_payment("10.00", subscription=subscription, period=2)
    settle(world, world.order("2", payment_method="cod"))
    assert world.one("payments")["id"] == payment.id
    assert (result_counts(world.desk)["unchecked"], found(world)) == (1, [])

    world.waffo.faults.clear()
    if not exists:
        del world.waffo.books.subscriptions[subscription.id]
    world.later(hours=12)
    world.work()
    assert [kind for _, kind in found(world)] == ([] if exists else ["unlinked_reference"])
    assert result_counts(world.desk)["unchecked"] == 0
    assert compare_with_rebuild(world.desk) == []


def test_a_renewal_is_not_taken_for_the_first_payment_that_the_order_names(world):
    renew_under(world, "1", notify=False)
    order = world.order("1", amount="1.00", created_at=START, transaction_id="A-first")
    world.later(hours=1)
    world.import_orders(order)
    assert (comparison(world).result, found(world)) == ("unchecked", [])


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({}, None),
        ({"user_id": "bob"}, "user_mismatch"),
        ({"direction": "OUT"}, "user_mismatch"),
        ({"amount": "10.00000001"}, "amount_mismatch"),
        ({"status": "failed"}, "paid_not_recorded"),
    ],
)
def test_a_transfer_is_compared_by_user_direction_and_amount(world, change, kind):
    world.sixmm.create_transfer("10.00", order_no="1", user="alice")
    said = {"amount": "10", "currency": "USDT", "user_id": "alice", "direction": "IN"} | change
    settle(world, world.order("1", **said), account="funds")
    assert found(world) == ([("1", kind)] if kind else [])


def test_a_reversed_or_simulated_transfer_pays_no_order(world):
    world.sixmm.reverse(world.sixmm.create_transfer(order_no="1"))
    world.sixmm.create_transfer(order_no="2", environment="SIMULATED")
    orders = [world.order(name, amount="10", currency="USDT") for name in "12"]
    settle(world, *orders, account="funds")
    assert found(world) == [("1", "recorded_not_paid"), ("2", "recorded_not_paid")]


@pytest.mark.parametrize("direction", ["PARTNER_TO_FUNDING", None])
def test_a_wallet_transfer_is_found_through_its_own_query(world, direction):
    world.sixmm.create_wallet_transfer("10", order_no="1")
    order = world.order("1", amount="10", currency="USDT", direction=direction)
    settle(world, order, account="funds")
    assert (comparison(world).result, comparison(world).taken) == ("matched", 10)


def test_the_providers_list_finds_a_transfer_that_nobody_announced(world):
    world.sixmm.create_transfer(order_no="1", notify=False)
    settle(world, world.order("2", "cancelled", "5", "USDT"), account="funds")
    assert found(world) == [("1", "unlinked_reference")]


def test_counts_agree_with_the_rows_for_any_period_after_results_change(world):
    chance = random.Random(3)
    times = [START - timedelta(minutes=chance.randrange(600)) for _ in range(80)]
    for _ in range(3):
        methods = ["cod", None]
        world.later(minutes=1)
        world.import_orders(
            *(
                world.order(str(n), created_at=chance.choice(times), payment_method=method)
                for n, method in enumerate(chance.choices(methods, k=60))
            )
        )
    for _ in range(40):
        start, end = sorted(chance.sample(times, 2))
        rows = list_comparisons(world.desk, ComparisonFilter(None, start, end))
        standings = [row.comparison.standing for row in rows]
        counts = result_counts(world.desk, None, start, end)
        assert counts == {standing: standings.count(standing) for standing in counts}


@pytest.mark.parametrize("status", ["paid", "unpaid"])
def test_a_dead_transfer_that_the_query_cannot_find_stays_unchecked(world, status):
    world.sixmm.create_transfer(order_no="1", status="DEAD")
    world.sixmm.transfers.clear()
    settle(world, world.order("1", status, "10", "USDT"), account="funds")
    world.reconcile()
    assert world.one("orders")["result"] == "unchecked"
    assert world.one("transfers")["not_found"]
    assert world.open_cases() == ["transfer_dead"]
