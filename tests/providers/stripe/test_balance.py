"""Balance transactions as a statement's rows, and payouts as settlements."""

from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.statement.records import StatementImport
from tests.world import FINANCE


def settlements(world):
    return {row["id"]: (row["amount"], row["result"]) for row in world.rows("settlements")}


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
