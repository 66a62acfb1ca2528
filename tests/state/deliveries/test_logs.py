"""Portal logs as people paste them: late, twice, in part, or in the wrong zone."""

from datetime import timedelta

import pytest

from services.state.deliveries.queries import latest_logs, state_counts
from services.workflows.support.timeline.model import EntrySource
from tests.state.deliveries.scenes import (
    ask,
    import_log,
    log_row,
    paste_log,
    standing,
    stay_up,
    withdraw_newest,
)
from tests.workflows.support.helpers import traced
from tests.world import START


def states(world):
    listed = sorted(row["state"] for row in world.rows("deliveries"))
    counted = sorted(state for state, n in state_counts(world.desk).items() for _ in range(n))
    assert counted == listed
    return listed


def logged(world, text):
    return [e for e in traced(world, text).timeline if e.source is EntrySource.PROVIDER_LOG]


def test_two_failed_rows_with_one_time_are_two_deliveries_however_often_they_are_pasted(world):
    payment = world.waffo.create_payment(status="AUTHED_WAITING_CAPTURE", lose=True)
    world.waffo.advance_payment(payment, lose=True)
    stay_up(world, hours=21)
    paste_log(world, world.waffo.portal_log_csv())
    assert states(world) == ["failed", "failed"]
    ask(world, payment)
    import_log(world, *[log_row(world, payment.id, triggered_at=START)] * 2)
    assert states(world) == ["failed", "failed"]
    assert len(logged(world, payment.id)) == 2


def test_two_equal_successes_of_which_one_arrived_here_are_two_deliveries(world):
    payment = world.waffo.create_payment()
    world.derive()
    import_log(world, *[log_row(world, payment.id, succeeded=True)] * 2)
    assert states(world) == ["delivered", "delivered_elsewhere"]


@pytest.mark.parametrize("retry_after", [0.5, 1.5, 5.5, 35.5, 275.5, 1235.5])
def test_a_log_copied_just_before_the_retry_got_through_does_not_outrank_it(world, retry_after):
    payment = world.waffo.create_payment(lose=True)
    stay_up(world, minutes=retry_after - 0.25)
    copied = world.waffo.portal_log_csv()
    world.courier.about(payment.id)[0].lost = False
    stay_up(world, minutes=3)
    paste_log(world, copied)
    assert standing(world) == ("delivered", "observed", False)


@pytest.mark.parametrize("hours", [6, 22, 48])
def test_a_log_copied_before_a_resend_got_through_does_not_outrank_it(world, hours):
    payment = world.waffo.create_payment(lose=True)
    stay_up(world, hours=hours)
    copied = world.waffo.portal_log_csv()
    (record,) = world.courier.about(payment.id)
    record.lost = False
    world.courier.resend(record)
    stay_up(world, minutes=3)
    paste_log(world, copied)
    assert standing(world) == ("delivered", "observed", False)


def test_a_log_that_rejects_our_answer_to_a_resend_stands(world):
    payment = world.waffo.create_payment(lose=True)
    stay_up(world, hours=30)
    world.post(world.courier.about(payment.id)[0].body)
    stay_up(world, minutes=3)
    import_log(world, log_row(world, payment.id, triggered_at=START, http_response="200 OK"))
    assert standing(world) == ("failed", "provider_log", False)


@pytest.mark.parametrize("hours_off", [-9, 5.5])
def test_the_same_log_in_the_right_zone_supersedes_the_one_in_the_wrong_zone(world, hours_off):
    stay_up(world, hours=30)
    import_log(world, log_row(world, triggered_at=START + timedelta(hours=hours_off)))
    import_log(world, log_row(world, triggered_at=START))
    assert (states(world), len(logged(world, "A1"))) == (["failed"], 1)


def test_the_logs_of_two_days_add_up(world):
    for _ in range(2):
        import_log(world, log_row(world))
        stay_up(world, days=1)
    assert states(world) == ["failed", "failed"]


def test_a_complete_log_supersedes_the_rows_of_its_time_until_it_is_withdrawn(world):
    stay_up(world, hours=30)
    inside, before = START + timedelta(hours=1), START - timedelta(hours=1)
    import_log(
        world,
        log_row(world, "mistaken", triggered_at=inside),
        log_row(world, "earlier", triggered_at=before),
    )
    import_log(world, log_row(world, "right", True), complete=(START, world.clock()))
    assert {row["object_id"] for row in world.rows("deliveries")} == {"earlier", "right"}
    assert states(world) == ["delivered_elsewhere", "failed"]

    withdraw_newest(world)
    assert {row["object_id"] for row in world.rows("deliveries")} == {"earlier", "mistaken"}
    assert states(world) == ["failed", "failed"]
    withdraw_newest(world)
    assert (states(world), world.open_cases(), latest_logs(world.desk)) == ([], [], {})


def test_withdrawing_a_log_of_the_wrong_zone_brings_the_counts_back(world):
    delivered = world.waffo.create_payment()
    lost = ask(world, world.waffo.create_payment(lose=True))
    stay_up(world, hours=30)
    off = START + timedelta(hours=9)
    rows = (log_row(world, p.id, p is delivered, triggered_at=off) for p in (delivered, lost))
    import_log(world, *rows)
    withdraw_newest(world)
    assert states(world) == ["delivered", "failed"]
    assert standing(world, object_id=lost.id) == ("failed", "inferred", True)


@pytest.mark.parametrize(("lost", "expected"), [(False, "delivered"), (True, "retrying")])
def test_a_chargebacks_retry_that_gets_through_ends_its_failed_row(world, lost, expected):
    case = world.waffo.create_chargeback(world.waffo.create_payment(notify=False))
    stay_up(world, minutes=1)
    world.waffo.advance_chargeback(case, "CASE_LOST", lose=True)
    stay_up(world, minutes=10)
    paste_log(world, world.waffo.portal_log_csv())
    assert states(world) == ["delivered", "retrying"]
    world.courier.about(case.id)[-1].lost = lost
    stay_up(world, hours=1)
    world.derive()
    assert states(world) == ["delivered", expected]


@pytest.mark.parametrize("still_lost", [None, 0, 2])
def test_retries_end_their_failed_rows_though_all_have_one_time(world, still_lost):
    payment = world.waffo.create_payment(status="AUTHORIZATION_REQUIRED", lose=True)
    world.waffo.advance_payment(payment, "AUTHED_WAITING_CAPTURE")
    world.waffo.advance_payment(payment, "PAY_SUCCESS", lose=True)
    world.derive()
    copied = world.waffo.portal_log_csv()
    for place, notification in enumerate(world.courier.about(payment.id)):
        notification.lost = place == still_lost
    stay_up(world, minutes=1)
    paste_log(world, copied)
    assert states(world) == ["delivered"] * 2 + ["delivered" if still_lost is None else "retrying"]


@pytest.mark.parametrize(("lost", "expected"), [(False, []), (True, ["retrying"])])
def test_a_second_verdict_that_gets_through_ends_its_failed_row(world, lost, expected):
    case = world.waffo.create_chargeback(world.waffo.create_payment(notify=False))
    for status in ("CASE_WON", "SECOND_CYCLE_RESPONSE_REQUIRED", "CASE_WON"):
        case.deadline += timedelta(days=1)
        world.waffo.advance_chargeback(case, status)
    sent = world.courier.about(case.id)
    for notification in sent:
        notification.lost = True
    stay_up(world, minutes=10)
    paste_log(world, world.waffo.portal_log_csv())
    for notification in sent:
        notification.lost = lost and notification is sent[-1]
    stay_up(world, hours=1)
    world.derive()
    assert states(world) == ["delivered"] * 3 + expected
