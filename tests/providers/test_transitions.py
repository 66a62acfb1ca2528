"""A provider whose outcomes can change, followed through to comparisons, events and closes."""

from datetime import timedelta

import pytest

from services.workflows.closing.bridge.model import Book, Span
from services.workflows.closing.closing import close_period
from services.workflows.closing.report import make_report
from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.statement.records import StatementImport
from services.workflows.imports.options import ImportOptions
from tests.providers.peers import CardsPeer
from tests.state.outbox.shops import EVENTS, settle, told
from tests.world import FINANCE, START


@pytest.fixture
def cards(world):
    world.config["accounts"] = {}
    peer = CardsPeer(world)
    world.reconfigure(accounts={"cards": EVENTS})
    return peer


def order(world, status="paid", **more):
    world.import_orders(world.order("1", status, transaction_id="P1", **more), account="cards")


def tell(world, cards, kind, id_, status, **fields):
    world.later(minutes=1)
    cards.send(cards.change(kind, id_, status, **fields))
    settle(world)


def refunded_order(world, cards):
    order(world)
    tell(world, cards, "payment", "P1", "succeeded", order="1")
    tell(world, cards, "refund", "R1", "succeeded", payment="P1")
    order(world, "refunded", refunded="100.00", created_at=START)
    assert world.one("orders")["reason"] == "Paid and refunded"


@pytest.mark.parametrize("arrival", [list, reversed])
@pytest.mark.parametrize(
    ("kind", "first", "last"),
    [
        ("payment", "failed", "succeeded"),
        ("refund", "succeeded", "failed"),
        ("payout", "succeeded", "failed"),
    ],
)
def test_a_declared_move_within_one_second_needs_no_person(
    world, cards, kind, first, last, arrival
):
    cards.send(*arrival([cards.change(kind, "X1", status) for status in (first, last)]))
    row = world.one(f"{kind}s")
    assert (row["status"], row["contested"], world.open_cases()) == (last, False, [])


def test_the_shop_hears_of_a_failure_and_then_of_the_success(world, cards):
    order(world, "pending")
    for status in ("failed", "succeeded"):
        tell(world, cards, "payment", "P1", status, order="1")
    assert told(world) == [("payment.failed", "P1"), ("payment.succeeded", "P1")]


def test_a_failed_payment_is_asked_about_before_the_shop_is_called_wrong(world, cards):
    tell(world, cards, "payment", "P1", "failed", order="1")
    cards.change("payment", "P1", "succeeded", order="1")
    order(world, paid_at=world.clock())
    world.later(minutes=20)
    world.derive()
    assert (world.one("orders")["result"], world.open_cases()) == ("unchecked", [])
    world.later(hours=1)
    world.work()
    assert world.one("orders")["result"] == "matched"


def test_a_refund_that_fails_late_and_unannounced_is_found_and_told(world, cards):
    refunded_order(world, cards)
    world.later(days=2)
    world.work()
    cards.change("refund", "R1", "failed", payment="P1")
    world.later(days=1)
    settle(world)
    assert world.one("refunds")["status"] == "failed"
    assert told(world)[-2:] == [("refund.succeeded", "R1"), ("refund.failed", "R1")]
    assert "refund_not_at_provider" in world.open_cases()
    assert "illegal_transition" not in world.open_cases()


def test_asking_about_an_outcome_that_may_change_ends(world, cards):
    refunded_order(world, cards)
    world.later(days=31)
    world.work()
    asked = cards.requests
    world.later(days=31)
    world.work()
    assert cards.requests == asked > 0


def test_a_second_payment_needs_a_person_again_when_its_refund_fails(world, cards):
    order(world)
    for id_ in ("P1", "P2"):
        tell(world, cards, "payment", id_, "succeeded", order="1")
    for status, cases in (("succeeded", []), ("failed", ["double_payment"])):
        tell(world, cards, "refund", "R1", status, payment="P2")
        order(world, created_at=START)
        assert world.open_cases() == cases
    assert told(world) == [("payment.succeeded", "P1")]


def test_a_statement_from_before_the_failure_contradicts_nothing(world, cards):
    refunded_order(world, cards)
    rows = f"id,type,amount,time,payment_id\nR1,refund,100.00,{world.clock().isoformat()},P1"
    FileImport(
        world.desk, FINANCE, StatementImport, "cards", rows, ImportOptions(currency="USD")
    ).run()
    tell(world, cards, "refund", "R1", "failed", payment="P1")
    assert world.one("refunds")["status"] == "failed"
    assert world.open_cases() == ["refund_not_at_provider"]


def test_a_refund_that_fails_after_the_close_is_an_adjustment(world, cards):
    refunded_order(world, cards)
    day = Span(START, START + timedelta(days=1))
    world.later(days=2)
    world.work()
    close_period(world.desk, FINANCE, ["cards"], day, waiver="There is no statement")
    tell(world, cards, "refund", "R1", "failed", payment="P1")
    report = make_report(world.desk, ["cards"], day)
    assert report.bridge.figure(Book("USD"), "refunds").amount == -100
    assert ("refunds", 100) in [(item.line, item.amount) for item in report.adjustments]
