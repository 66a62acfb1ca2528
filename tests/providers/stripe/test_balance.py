"""Balance transactions as a statement's rows, and payouts as settlements."""

from datetime import timedelta
from decimal import Decimal

from services.admin.maintenance.verifying import compare_with_rebuild
from services.demo.sandbox.stripe.documents import OLD_VERSION
from services.workflows.closing.bridge.building import build_bridge
from services.workflows.closing.bridge.model import Book, Span
from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.statement.records import StatementImport
from tests.world import FINANCE, START


def settlements(world):
    return {row["id"]: (row["amount"], row["result"]) for row in world.rows("settlements")}


def lines(world, currency):
    bridge = build_bridge(world.desk, ["cards"], Span(START, START + timedelta(days=5)))
    found = bridge.lines(Book(currency))
    from_provider = found[[line for line, _ in found].index("provider") :]
    return {
        str(line): str(figure.amount.normalize() + 0)
        for line, figure in from_provider
        if figure.amount
    }


def test_the_bridge_leads_to_the_net_of_stripes_balance_transactions(world, stripe):
    stripe.api_version, stripe.exchange_rates["jpy"] = OLD_VERSION, Decimal("0.0064")
    refunded = stripe.create_payment("100.00", fee="3.00")
    stripe.create_refund(refunded, "10.00")
    returned = stripe.create_refund(refunded, "40.00")
    stripe.capture_payment(stripe.create_payment(status="requires_capture", fee="1.80"), "60.00")
    stripe.create_payment("10000", "JPY", fee="1.92")
    dispute = stripe.create_dispute(stripe.create_payment("50.00", fee="1.50"))
    stripe.create_balance_transaction("-2.00")
    stripe.create_balance_transaction(
        "-5.00", type="reserved_funds", reporting_category="risk_reserved_funds"
    )
    stripe.create_payout("80.00")
    world.work()
    world.later(days=1)
    stripe.advance_refund(returned, "failed")
    stripe.advance_dispute(dispute, "lost")
    for _ in range(2):
        world.later(days=3)
        world.work()
    assert lines(world, "USD") == {
        **{"provider": "210", "refunds": "-10", "chargebacks": "-50"},
        # Those of four payments, 15.00 for the dispute, and one of 2.00 on its own.
        **{"fees": "-25.22", "net": "124.78"},
        # The refund that failed was booked, and then given back.
        **{"only_on_statement": "-40", "provider_adjustments": "40"},
        **{"conversions": "64", "reserves": "-5", "statement": "183.78", "settlements": "-80"},
    }
    assert lines(world, "JPY") == {"provider": "10000", "net": "10000", "conversions": "-10000"}
    assert sum(each.net for each in stripe.books.balance_transactions) == 18378 - 8000
    assert (world.open_cases(), compare_with_rebuild(world.desk)) == ([], [])


def test_a_payout_is_in_transit_then_unchecked_and_may_still_come_back(world, stripe):
    payout = stripe.create_payout("80.00", status="in_transit")
    for status, result in (("paid", "in_transit"), ("failed", "unchecked"), (None, "returned")):
        world.later(hours=2)
        world.work()
        assert settlements(world) == {payout.id: ("80.00", result)}
        if status:
            stripe.advance_payout(payout, status)
    assert world.one("settlements")["reason_code"] == "account_closed"
    assert world.rows("payouts") == world.open_cases() == []


def test_a_statements_payouts_are_settlements_too(world):
    rows = """id,type,amount,currency,time
        S1,payout,-80.00,USD,2020-01-01 00:00Z
        S2,payout,-5.00,USD,2020-01-02 00:00Z
        S2,payout,5.00,USD,2020-01-05 00:00Z"""
    FileImport(world.desk, FINANCE, StatementImport, "cards", rows).run()
    world.derive()
    assert settlements(world) == {"S1": ("80.00", "unchecked"), "S2": ("5.00", "returned")}
