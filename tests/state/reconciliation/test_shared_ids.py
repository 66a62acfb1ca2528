"""Two shops on one account, each with an order 1001."""

from datetime import timedelta

from services.admin.maintenance.verifying import compare_with_rebuild
from services.workflows.decisions.deciding import decide
from services.workflows.support.search import search
from services.workflows.support.trace import trace_of
from tests.state.reconciliation.stories import pay, settle
from tests.world import FINANCE, START


def both(world, main=None, outlet=None):
    earlier = START - timedelta(hours=2)
    return [
        world.order("1001", shop="main", created_at=START, **main or {}),
        world.order("1001", shop="outlet", created_at=earlier, **outlet or {}),
    ]


def results(world):
    return {row["shop"]: row["result"] for row in world.rows("orders", id="1001")}


def test_a_payment_that_could_be_for_either_order_matches_neither_until_it_is_linked(world):
    pay(world, "1001")
    main, outlet = both(world)
    settle(world, main)
    assert results(world) == {"main": "matched"}

    settle(world, outlet)
    assert results(world) == {"main": "unchecked", "outlet": "unchecked"}
    assert compare_with_rebuild(world.desk) == []

    case = world.one("exceptions", kind="unlinked_reference")
    decide(world.desk, FINANCE, case["id"], 1, "link", "Their mail", order_id="1001 (outlet)")
    world.work()
    assert results(world) == {"main": "unchecked", "outlet": "matched"}
    assert world.one("payments")["order_id"] == "1001"
    assert compare_with_rebuild(world.desk) == []


def test_each_order_gets_the_payment_that_it_names_and_a_trace_of_its_own(world):
    first, second = pay(world, "1001"), pay(world, "1001", "25.00")
    named = {"transaction_id": first.id}, {"transaction_id": second.id, "amount": "25.00"}
    for order in both(world, *named):
        settle(world, order)

    assert results(world) == {"main": "matched", "outlet": "matched"}
    assert world.open_cases() == []
    traces = [trace_of(world.desk, "shop", match.subject) for match in search(world.desk, "1001")]
    assert [(t.story.order_id, str(t.verdicts["money"].answer)) for t in traces] == [
        ("1001", "Yes: 100.00 USD was paid"),
        ("1001", "Yes: 25.00 USD was paid"),
    ]
    assert len(search(world.desk, "1001 (outlet)")) == 1
    assert compare_with_rebuild(world.desk) == []


def test_a_reference_that_only_a_corrected_file_gave_leaves_no_trace(world):
    first, second = pay(world, "1"), pay(world, "2")
    for one, two in ((second, first), (first, second)):
        settle(
            world,
            world.order("1", created_at=START, transaction_id=one.id),
            world.order("2", created_at=START, transaction_id=two.id),
        )
    assert [row["result"] for row in world.rows("orders")] == ["matched", "matched"]
