"""From paydesk's net to the statement's own."""

import random
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest

from services.admin.maintenance.verifying import compare_with_rebuild
from services.workflows.closing.bridge.model import Book, Span
from services.workflows.closing.report import make_report
from tests.state.reconciliation.stories import pay
from tests.workflows.closing.statements import (
    JULY,
    JUNE,
    checked_bridge,
    figures,
    import_statement,
    on,
    statement_cases,
    withdraw_last,
)
from tests.world import START


@pytest.fixture
def late(world):
    """A payment ten minutes before June ends, which June's complete statement lacks."""
    on(world, 10)
    early = pay(world, "1", "160.00")
    on(world, 30, 23, 50)
    late = pay(world, "2", "500.00")
    world.derive()
    on(world, 62)
    import_statement(world, f"{early.id},payment,160.00,,2026-06-10", complete=JUNE)
    return late


def june(line):
    return {"provider": "660.00", "net": "660.00", line: "-500.00", "statement": "160.00"}


def test_a_payment_that_is_booked_next_month_is_a_line_in_both_months(world, late):
    assert (figures(world), statement_cases(world)) == (june("not_booked_yet"), [])
    import_statement(world, f"{late.id},payment,500.00,,2026-07-01", complete=JULY)
    assert (figures(world), statement_cases(world)) == (june("statement_timing"), [])
    assert figures(world, JULY) == {"statement_timing": "500.00", "statement": "500.00"}


def test_a_payment_that_complete_statements_lack_for_three_days_needs_a_person(world, late):
    import_statement(world, complete=Span(JULY.start, JULY.start + timedelta(days=2)))
    assert statement_cases(world) == []
    import_statement(world, complete=Span(JULY.start, JULY.start + timedelta(days=3)))
    assert figures(world) == june("not_on_statement")
    case = world.one("exceptions", kind="not_on_statement")
    assert (case["object_id"], case["order_id"], case["amount"]) == (late.id, "2", "500.00")
    withdraw_last(world)
    assert (figures(world), statement_cases(world)) == (june("not_booked_yet"), [])


def test_rows_of_their_own_count_in_their_lines_and_net_counts_no_fee_as_an_item(world):
    on(world, 40)
    rows = [
        "A1,payment,100.00,3.20,2026-06-02",
        "R1,refund,-40.00,-1.00,2026-06-03,,A1",
        *[",fee,-7.50,,2026-06-04"] * 2,
        ",fee,2.00,,2026-06-05",
        "V1,reserve,-10.00,,2026-06-05",
        "J1,adjustment,0.50,,2026-06-05",
        "C1,chargeback,-20.00,,2026-06-06,,A1",
        "P1,payout,-12.00,0.25,2026-06-07",
        "P2,payout,-99.00,,2026-06-08,failed",
    ]
    import_statement(world, *rows[:6])
    import_statement(world, *rows)
    assert figures(world) == {
        "provider": "100.00",
        "refunds": "-40.00",
        "fees": "-15.45",
        "net": "44.55",
        "only_on_statement": "-20.00",
        "reserves": "-10.00",
        "provider_adjustments": "0.50",
        "statement": "15.05",
        "settlements": "-12.00",
    }
    assert checked_bridge(world, ["shop"], JUNE).figure(Book("USD"), "net").number == 2


def test_an_account_with_no_statement_is_a_line_of_its_own_beside_one_that_has(world):
    world.sixmm.create_transfer("10", order_no="in")
    on(world, 40)
    import_statement(world, "A1,payment,100.00,,2026-06-02")
    report = make_report(world.desk, ["shop", "funds"], JUNE)
    assert [line for line, _ in report.bridge.lines(Book("USDT", "IN"))][-1] == "net"
    report.bridge.add("funds", Book("USD"), "provider", Decimal(7))
    sums = {line: sum_.amount for line, sum_ in report.bridge.lines(Book("USD"))}
    assert (sums["net"], sums["no_statement"], sums["statement"]) == (107, -7, 100)
    assert [item.amount for item in report.items(world.desk, ["no_statement"])] == [-10]


def random_month(world, chance):
    """Rows of every kind, some wrong, late or missing, and what each adds to the statement."""
    rows = []

    def book(id_, kind, amount, status="", payment_id=""):
        if chance.random() < 0.85:
            amount = Decimal(amount) + chance.choice([0, 0, 0, Decimal("0.30")])
            fee = Decimal(chance.choice(["0", "0.45"]))
            at = world.clock() + timedelta(hours=chance.choice([0, 0, -5, 30]))
            cells = f"{id_},{kind},{amount},{fee},{at:%F %R},{status},{payment_id}"
            rows.append((cells, at, (0 if status == "failed" else amount) - fee))

    for name in map(str, range(40)):
        world.later(hours=chance.randrange(1, 5))
        status = chance.choice(["PAY_SUCCESS"] * 5 + ["ORDER_CLOSE", "PAY_IN_PROGRESS"])
        currency = chance.choice(["USD"] * 7 + ["EUR"])
        payment = pay(world, name, "20.00", currency, status=status, lose=chance.random() < 0.2)
        book(payment.id, "payment", "20.00", chance.choice([""] * 6 + ["failed"]))
        for _ in range(chance.choice([0, 0, 1, 2]) * (status == "PAY_SUCCESS")):
            world.later(hours=1)
            refund = world.waffo.create_refund(payment, "4.00", lose=chance.random() < 0.3)
            book(chance.choice([refund.id, payment.id]), "refund", "-4.00", "", payment.id)
        if status == "PAY_SUCCESS" and chance.random() < 0.3:
            stands = chance.choice(["ACTION_REQUIRED", "CASE_LOST", "CASE_WON"])
            fee_in = chance.choice(["USD", "EUR"])
            case = world.waffo.create_chargeback(payment, "9", status=stands, fee_currency=fee_in)
            book(chance.choice([case.id, payment.id]), "chargeback", "-9", "", payment.id)
        book("", chance.choice(["fee", "reserve", "adjustment"]), "-1.00")
    return rows


@pytest.mark.parametrize("seed", range(3))
def test_the_lines_always_lead_to_the_sum_of_the_files_rows(world, seed):
    chance = random.Random(seed)
    rows = random_month(world, chance)
    on(world, 40)
    import_statement(
        world, *(cells for cells, _, _ in chance.sample(rows, 20)), "X,pay,1,,2026-06-02"
    )
    everything = Span(START - timedelta(days=1), JUNE.end)
    import_statement(world, *(cells for cells, _, _ in rows), complete=everything)
    for _ in range(6):
        first = chance.randrange(-5, 120)
        span = Span(*(START + timedelta(hours=n) for n in (first, first + chance.randrange(1, 60))))
        bridge, booked = checked_bridge(world, ["shop"], span), Counter()
        for _, at, net in rows:
            booked["USD"] += net if at in span else 0
        for book in {*bridge.books, Book("USD")}:
            assert bridge.figure(book, "statement").amount == booked[book.currency]
            assert bridge.unexplained(book) == 0
    assert compare_with_rebuild(world.desk) == []
