"""Evidence deadlines as an iCalendar file."""

from collections.abc import Callable
from datetime import timedelta
from hashlib import sha256

from icalendar import Alarm, Calendar, Event, Timezone, TimezoneStandard

from services.core.desk import Desk
from services.domain.disputes import is_early_warning
from services.domain.text import Message, msg
from services.state.chargebacks.board import ChargebackFilter, list_chargebacks
from services.state.chargebacks.model import Chargeback
from services.store.types import EPOCH

ICS_TYPE = "text/calendar"
_ALARMS = (timedelta(days=7), timedelta(days=3), timedelta(days=1))


def deadlines_calendar(
    desk: Desk, account: str | None = None, render: Callable[[Message], str] = str
) -> bytes:
    """An event keeps its id when its deadline moves, so importing the file again updates it."""
    calendar = Calendar()
    calendar.add("prodid", "-//paydesk//chargeback deadlines//EN")
    calendar.add("version", "2.0")
    for case in list_chargebacks(desk, ChargebackFilter(account=account)):
        calendar.add_component(_event(desk, case, render))
    if not calendar.subcomponents:
        calendar.add_component(_utc())
    return bytes(calendar.to_ical())


def _utc() -> Timezone:
    """A filler for an empty calendar.

    RFC 5545 requires a component, and a time zone is not shown.
    """
    standard = TimezoneStandard()
    standard.add("dtstart", EPOCH.replace(tzinfo=None))
    standard.add("tzoffsetfrom", timedelta(0))
    standard.add("tzoffsetto", timedelta(0))
    zone = Timezone(tzid="UTC")
    zone.add_component(standard)
    return zone


def _event(desk: Desk, case: Chargeback, render: Callable[[Message], str]) -> Event:
    state, now = case.state, desk.clock()
    event = Event()
    event.add("uid", sha256(f"{case.account}\n{case.id}".encode()).hexdigest()[:32] + "@paydesk")
    event.add("dtstamp", now)
    # A calendar accepts an update only if the sequence number has risen.
    event.add("sequence", (now - state.first_seen_at) // timedelta(minutes=1))
    named = {"id": case.id, "amount": state.money or "?"}
    if state.due_at is None:
        event.add("dtstart", now.astimezone(desk.settings.timezone).date())
        title = msg("Deadline unknown: chargeback {id} ({amount})", **named)
    else:
        event.add("dtstart", state.due_at)
        title = msg("Evidence due: chargeback {id} ({amount})", **named)
        for before in (before for before in _ALARMS if state.due_at - before > now):
            event.add_component(_alarm(render(title), before))
    event.add("summary", render(title))
    event.add("description", "\n".join(map(render, _description(case))))
    return event


def _alarm(title: str, before: timedelta) -> Alarm:
    alarm = Alarm()
    alarm.add("action", "DISPLAY")
    alarm.add("description", title)
    alarm.add("trigger", -before)
    return alarm


def _description(case: Chargeback) -> list[Message]:
    """Leaves out the provider's free text, because calendars turn it into links and markup."""
    lines = [
        msg("Account: {account}", account=case.account),
        msg("Payment: {id}", id=case.state.payment_id or "?"),
    ]
    if is_early_warning(case.state):
        lines.append(msg("This is an early warning, which has taken no money."))
    if case.zone_assumed:
        lines.append(msg("The provider named no time zone; this is the earlier reading."))
    return lines
