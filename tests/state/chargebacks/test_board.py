from datetime import UTC, datetime, timedelta

import pytest

from services.state.chargebacks.board import (
    ChargebackFilter,
    count_by_urgency,
    find_chargebacks,
    list_chargebacks,
)
from services.state.chargebacks.polling import polling_of
from tests.pages.harness import open_page, table_of, text_of


def dispute(world, **options):
    return world.waffo.create_chargeback(world.waffo.create_payment(), **options)


def board(world):
    return list_chargebacks(world.desk, ChargebackFilter())


def test_the_board_goes_by_deadline_with_unknown_first(world):
    for hours in (73, 72, 24, 0, None):
        dispute(world, deadline=None if hours is None else timedelta(hours=hours))
    dispute(world, status="UNDER_REVIEW")
    world.work()
    order = ["unknown", "overdue", "day", "three_days", "later"]
    assert [case.urgency for case in board(world)] == order
    assert count_by_urgency(world.desk) == dict.fromkeys(order, 1)
    app = open_page("chargebacks", world.desk, due="day")
    assert [row["Time left"] for row in table_of(app)] == ["◔ in 24 hours"]


def test_an_unknown_status_needs_evidence(world):
    dispute(world, status="PRE_ARBITRATION")
    world.work()
    assert table_of(open_page("chargebacks", world.desk))[0]["Remarks"] == "Unknown status"
    assert world.open_cases().count("chargeback_due") == 1


def test_two_disputes_of_one_payment_stand_apart(world):
    payment = world.waffo.create_payment()
    won = world.waffo.create_chargeback(payment, "30.00")
    waiting = world.waffo.create_chargeback(payment, "20.00", deadline=timedelta(days=9))
    world.waffo.advance_chargeback(won, "CASE_WON")
    world.work()
    assert [(case.id, case.state.due_at) for case in board(world)] == [
        (waiting.id, waiting.deadline)
    ]


def test_a_moved_deadline_shows_with_the_internal_due_date(world):
    case = dispute(world)
    first = case.deadline
    world.work()
    world.later(hours=1)
    world.waffo.advance_chargeback(case, case.status, deadline=first - timedelta(days=2))
    world.work()
    (shown,) = board(world)
    assert (shown.moved_from, shown.state.due_at) == (first, first - timedelta(days=2))
    assert shown.internal_due_at == first - timedelta(days=4)


@pytest.mark.parametrize("written", ["2026-06-10T02:00:00", "2026-06-10 02:00:00"])
def test_a_deadline_without_a_zone_is_read_early_and_marked(world, written):
    result = {
        "chargebackId": "CB1",
        "merchantId": world.waffo.merchant_id,
        "chargebackStatus": "ACTION_REQUIRED",
        "expiryDateTime": written,
    }
    world.post({"eventType": "CHARGEBACK_NOTIFICATION", "result": result})
    world.derive()
    assert board(world)[0].state.due_at == datetime(2026, 6, 9, 18, tzinfo=UTC)
    assert table_of(open_page("chargebacks", world.desk))[0]["Deadline"].endswith("*")


def test_only_a_case_that_should_have_been_notified_is_flagged(world):
    world.reconfigure(accounts={"shop": {"listening_since": "2026-06-02T00:00:00Z"}})
    before = dispute(world, notify=False)
    world.later(days=2)
    silent, notified = dispute(world, notify=False), dispute(world)
    world.work()
    flags = [find_chargebacks(world.desk, c.id)[0].unannounced for c in (before, silent, notified)]
    assert flags == [False, True, False]
    assert "Chargeback Notify URL" in text_of(open_page("chargebacks", world.desk))


def test_an_empty_board_is_calm_only_while_polling_works(world):
    def page():
        return text_of(open_page("chargebacks", world.desk))

    assert "has not been read yet" in page()
    world.work()
    assert "may be missing" not in page()
    world.later(hours=3)
    assert "Is the worker running?" in page()
    world.reconfigure(accounts={"shop": {"api_key": "wrong"}})
    world.work()
    assert "A0001" in str(polling_of(world.desk)[0].problem)
    assert "could not be read" in page()
    assert "No chargeback here needs evidence" not in page()
