from datetime import timedelta

import pytest
from icalendar import Calendar
from sqlalchemy import select

from services.state.chargebacks.board import ChargebackFilter, list_chargebacks
from services.state.chargebacks.calendar import deadlines_calendar
from services.store.tables import metadata
from services.workflows.evidence.responding import submit
from tests.state.subscriptions.shop import EVENTS, events_told
from tests.world import FINANCE


@pytest.fixture
def world(new_world):
    return new_world(accounts={"shop": EVENTS}, timezone="America/Los_Angeles")


def dispute(world, **options):
    return world.waffo.create_chargeback(world.waffo.create_payment(), **options)


def reminders(world):
    return [data["reminder"] for data in events_told(world, "chargeback.reminder")]


def pass_days(world, days):
    for _ in range(days * 2):
        world.later(hours=12)
        world.derive()


def test_each_reminder_comes_once_whatever_a_person_records(world):
    dispute(world, deadline=timedelta(days=8))
    world.work()
    assert reminders(world) == []
    (case,) = list_chargebacks(world.desk, ChargebackFilter())
    submit(world.desk, FINANCE, case, 0)
    with world.desk.db.write() as connection:
        resolving = metadata.tables["cases"].update().values(state="resolved", assignee="Aiko")
        connection.execute(resolving)
    pass_days(world, 9)
    assert reminders(world) == ["7_days", "3_days", "24_hours", "overdue"]
    with world.desk.db.read() as connection:
        alerts = [str(m) for m in connection.scalars(select(metadata.tables["alerts"].c.message))]
    assert sum("due at 2026-06-08 17:00 PDT" in alert for alert in alerts) == 4
    assert sum("recorded as submitted" in alert for alert in alerts) == 4
    (case,) = list_chargebacks(world.desk, ChargebackFilter(submitted=True))
    assert (case.urgency, case.response, case.owner) == (None, "submitted", "Aiko")


def test_a_late_find_gets_one_reminder_and_a_moved_deadline_new_ones(world):
    case = dispute(world, deadline=timedelta(days=2), notify=False)
    world.work()
    assert reminders(world) == ["3_days"]
    world.later(minutes=5)
    world.waffo.advance_chargeback(case, case.status, deadline=case.deadline + timedelta(days=2))
    world.work()
    pass_days(world, 1)
    assert reminders(world) == ["3_days", "7_days", "3_days"]


def test_the_providers_confirmation_ends_reminders_and_the_exception(world):
    case = dispute(world, deadline=timedelta(days=2))
    world.work()
    assert "chargeback_due" in world.open_cases()
    world.waffo.advance_chargeback(case, "UNDER_REVIEW", notify=False)
    world.later(hours=1)
    world.work()
    pass_days(world, 3)
    assert reminders(world) == ["3_days"]
    assert "chargeback_due" not in world.open_cases()


def test_an_unknown_deadline_is_reminded_of_at_once(world):
    dispute(world, deadline=None)
    pass_days(world, 1)
    assert reminders(world) == ["deadline_unknown"]


def test_the_calendar_reads_back_and_keeps_its_ids(world):
    def events():
        return Calendar.from_ical(deadlines_calendar(world.desk)).walk("VEVENT")

    case = dispute(world)
    odd_id = "CB;1,\\END:VEVENT 争議"
    result = {"chargebackId": odd_id, "merchantId": world.waffo.merchant_id}
    world.post({"eventType": "CHARGEBACK_NOTIFICATION", "result": result})
    world.work()
    undated, first = events()
    assert odd_id in undated["summary"]
    assert first.decoded("dtstart") == case.deadline
    world.later(hours=1)
    world.waffo.advance_chargeback(case, case.status, deadline=case.deadline + timedelta(days=1))
    world.work()
    _, moved = events()
    assert (moved["uid"], moved.decoded("dtstart")) == (first["uid"], case.deadline)
    assert moved["sequence"] > first["sequence"]


def test_an_empty_calendar_has_a_component_and_no_event(world):
    (zone,) = Calendar.from_ical(deadlines_calendar(world.desk)).subcomponents
    assert zone.name == "VTIMEZONE"
    assert zone.to_tz(lookup_tzid=False).utcoffset(world.clock()) == timedelta(0)
