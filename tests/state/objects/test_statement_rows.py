"""A statement is a person's claim: a newer one replaces it, and the provider's word outranks it."""

from datetime import timedelta
from itertools import permutations

import pytest

from services.admin.maintenance.verifying import compare_with_rebuild
from services.domain.objects import Ref
from services.state.cases.queries import get_case
from services.workflows.decisions.inquiring import inquire_about
from services.workflows.recovery.resend import resend_plan
from services.workflows.support.asking import ask_again
from tests import bodies
from tests.state.outbox.shops import EVENTS, told
from tests.workflows.closing.statements import (
    JULY,
    JUNE,
    figures,
    import_statement,
    on,
    statement_cases,
    statement_job,
    withdraw_last,
)
from tests.world import FINANCE

PAID = "A1,payment,100.00,,2026-06-02 10:00"


@pytest.fixture
def world(world):
    on(world, 70)
    return world


def notify(world, body):
    world.post(body)
    world.derive()


def paid(status="PAY_SUCCESS", **more):
    return bodies.payment(status, orderUpdatedAt="2026-06-02T10:00:00.000Z", **more)


def refunded(id_, amount, day):
    time = f"2026-06-{day:02}T09:00:00.000Z"
    return bodies.refund("ORDER_PARTIALLY_REFUNDED", id_, refundAmount=amount, refundUpdatedAt=time)


def test_a_wrong_amount_is_shown_beside_the_confirmed_one_until_a_newer_file_corrects_it(world):
    notify(world, paid())
    wrong = "A1,payment,96.80,3.20,2026-06-02 10:00"
    preview = statement_job(world, wrong).preview()
    assert "differ from what the provider confirmed: 1 of 1" in str(preview.notes[0])
    assert "Exceptions that would open: 1." in map(str, preview.effects)
    import_statement(world, wrong)
    ours = {"provider": "100.00", "fees": "-3.20", "net": "96.80"}
    assert figures(world) == ours | {"statement_differs": "-3.20", "statement": "93.60"}
    assert statement_cases(world) == ["statement_differs"]

    import_statement(world, "A1,payment,100.00,3.20,2026-06-02 10:00")
    assert (figures(world), statement_cases(world)) == (ours | {"statement": "96.80"}, [])


@pytest.mark.parametrize(
    ("notified", "filed", "expected", "cases"),
    [
        ("PAY_SUCCESS", "failed", "PAY_SUCCESS", ["statement_differs"]),
        ("ORDER_CLOSE", "success", "ORDER_CLOSE", ["statement_differs"]),
        ("PAY_SUCCESS", "pending", "PAY_SUCCESS", []),
        ("PAY_IN_PROGRESS", "success", "PAY_SUCCESS", []),
    ],
)
def test_a_file_tells_only_an_outcome_that_is_not_known(world, notified, filed, expected, cases):
    notify(world, paid(notified))
    import_statement(world, f"{PAID},{filed}")
    assert world.one("payments", contested=False)["status"] == expected
    assert statement_cases(world) == cases
    assert ("provider" in figures(world)) == (expected == "PAY_SUCCESS")


def test_an_answer_that_is_newer_than_the_file_stands(world):
    payment = world.waffo.create_payment(status="PAY_IN_PROGRESS", notify=False)
    import_statement(world, f"{payment.id},payment,100.00,,{world.clock():%F %R}")
    world.later(hours=2)
    world.work()
    assert world.one("payments")["status"] == "PAY_IN_PROGRESS"
    assert statement_cases(world) == ["statement_differs"]


def test_a_file_neither_ends_a_dispute_nor_gives_a_refund_another_currency(world):
    for body in (paid(orderCurrency="EUR"), refunded("R1", "10.00", 3), bodies.chargeback()):
        notify(world, body)
    import_statement(world, "C1,chargeback,-100,,2026-06-04,lost", "R1,refund,-10,,2026-06-03")
    assert world.one("chargebacks")["status"] == "ACTION_REQUIRED"
    assert world.one("refunds")["currency"] == "EUR"


def test_corrected_fees_hold_and_a_withdrawal_brings_the_earlier_ones_back(world):
    rows = "A1,payment,100,{},2026-06-02\nA2,payment,50,{},2026-06-03"
    import_statement(world, *rows.format("9.00", "1.00").split())
    import_statement(world, *rows.format("3.20", "1.75").split())
    assert figures(world)["fees"] == "-4.95"
    withdraw_last(world)
    assert figures(world)["fees"] == "-10.00"
    withdraw_last(world)
    assert (figures(world), world.rows("payments")) == ({}, [])


def test_a_file_that_was_exported_earlier_undoes_no_newer_one(world):
    import_statement(world, PAID)
    import_statement(world, "A1,payment,7,,2026-06-02", as_of=world.clock() - timedelta(days=1))
    assert figures(world)["provider"] == "100.00"


def test_a_complete_file_takes_out_the_rows_of_its_days_that_it_lacks(world):
    strays = "X1,payment,7,,2026-06-05", ",fee,-1,,2026-06-06", "A1,refund,-2,,2026-06-07"
    import_statement(world, PAID, *strays, "A9,payment,9,,2026-07-01")
    before = figures(world)
    (note,) = statement_job(world, PAID, complete=JUNE).preview().notes
    assert str(note) == "Rows of earlier imports that this complete statement lacks: 3."
    import_statement(world, PAID, complete=JUNE)
    assert figures(world) == dict.fromkeys(["provider", "net", "statement"], "100.00")
    assert figures(world, JULY)["provider"] == "9.00"
    assert compare_with_rebuild(world.desk) == []
    withdraw_last(world)
    assert figures(world) == before
    assert before["statement"] == "104.00"


@pytest.mark.parametrize("amounts", [("10.00", "5.00"), ("10.00", "10.00")])
@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_refund_rows_with_the_payments_id_count_once_in_any_order(world, amounts, order):
    rows = [f"A1,refund,-{amount},,2026-06-0{day} 11:00" for day, amount in enumerate(amounts, 3)]
    arrivals = [
        lambda: notify(world, paid()),
        lambda: notify(world, refunded("R2", amounts[1], 4)),
        lambda: import_statement(world, *rows),
    ]
    for position in order:
        arrivals[position]()
    total = f"-{sum(map(int, (amount[:-3] for amount in amounts)))}.00"
    assert figures(world)["refunds"] == total
    assert sorted(row["id"] for row in world.rows("refunds")) == ["A1#1", "R2"]

    notify(world, refunded("R1", amounts[0], 3))
    assert (figures(world)["refunds"], figures(world)["statement"]) == (total, total)
    assert sorted(row["id"] for row in world.rows("refunds")) == ["R1", "R2"]


def test_partial_refunds_in_several_files_add_up_and_overlapping_files_count_once(world):
    first, second = "A1,refund,-10,,2026-06-03", "A1,refund,-10,,2026-06-20"
    import_statement(world, PAID, first, first)
    import_statement(world, second)
    import_statement(world, second, "A1,refund,-5,,2026-06-25")
    assert figures(world)["refunds"] == "-35.00"
    import_statement(world, "R7,refund,-5,,2026-06-25,,A1")
    assert (figures(world)["refunds"], figures(world)["statement"]) == ("-35.00", "65.00")
    withdraw_last(world)
    assert (figures(world)["refunds"], figures(world)["statement"]) == ("-35.00", "65.00")
    assert compare_with_rebuild(world.desk) == []


def test_a_refund_known_only_by_its_payments_id_survives_a_check(world):
    payment = world.waffo.create_payment(order_id="1")
    now = f"{world.clock():%F %R}"
    import_statement(world, f"{payment.id},refund,-10,,{now}")
    world.import_orders(world.order("1", refunded="10"))
    world.later(hours=2)
    world.reconcile()
    assert world.one("orders")["result"] == "matched"


def test_a_disputes_rows_under_the_payments_id_are_that_dispute(world):
    import_statement(world, PAID, "A1,chargeback,-100,15,2026-06-09,lost")
    notify(world, bodies.chargeback("CASE_LOST", chargebackDateTime="2026-06-08T00:00:00.000Z"))
    assert world.one("chargebacks")["id"] == "C1"
    assert figures(world) == {
        "provider": "100.00",
        "chargebacks": "-100.00",
        **dict.fromkeys(["fees", "net", "statement"], "-15.00"),
    }


def test_a_stand_in_is_not_asked_about_announced_or_missed(new_world):
    world = new_world(accounts={"shop": EVENTS | {"notified": ["payment", "refund", "chargeback"]}})
    payment = world.waffo.create_payment(order_id="1001")
    world.import_orders(world.order("1001", refunded="30.00"))
    world.work()
    world.later(hours=1)
    booked = f"{world.clock():%F %R}"
    rows = ("refund,30.00,,{},success", "chargeback,70.00,,{},ACTION_REQUIRED")
    import_statement(world, *(f"{payment.id},{row.format(booked)}" for row in rows))
    stand_in = f"{payment.id}#1"
    assert world.one("refunds")["id"] == world.one("chargebacks")["id"] == stand_in

    world.reconcile()
    ask_again(world.desk, FINANCE, "shop", Ref("refund", stand_in))
    inquire_about(world.desk, FINANCE, get_case(world.desk, world.one("exceptions")["id"]))
    world.later(days=2)
    world.inbox.beat()
    world.work()
    assert not any(stand_in in request.content.decode() for request in world.waffo.requests)
    assert told(world) == [("payment.succeeded", payment.id)]
    assert world.rows("deliveries", object_id=stand_in) == []
    assert resend_plan(world.desk, "shop", with_retrying=True).to_resend.total == 0
