"""Whether paydesk is running and keeping up, and what each account did last."""

from datetime import datetime

import streamlit as st

from pages.widgets import (
    Status,
    Tone,
    _,
    desk,
    facts,
    figure,
    format_relative,
    format_time,
    setup_steps,
    tr,
)
from pages.widgets.formats import Value
from services.setup.activity import Activity, Last, load_activity
from services.setup.health import MAX_COUNTED, SHOP_SYNC, Health, Poll, Pulse, load_health
from services.setup.urls import Reception, receptions

REFRESH_SECONDS = 10


def counted(number: int) -> str:
    return f"{MAX_COUNTED:,}+" if number >= MAX_COUNTED else f"{number:,}"


def when(time: datetime) -> str:
    return f"{format_time(time)} ({format_relative(time)})"


def show_pulse(label: str, pulse: Pulse, job: str) -> None:
    if pulse.seen_at is None:
        figure(label, _("Not started"), tone=Tone.NEUTRAL, note=job)
    elif pulse.is_up:
        figure(label, _("Running"), tone=Tone.GOOD, note=job)
    else:
        note = _("Last seen {when}", when=when(pulse.seen_at))
        figure(label, _("Stopped"), tone=Tone.BAD, note=note)


def show_figures(health: Health, due_inquiries: int) -> None:
    receiver, worker, backlog, inquiries = st.columns(4)
    with receiver:
        show_pulse(_("Receiver"), health.receiver, _("Stores notifications"))
    with worker:
        show_pulse(_("Worker"), health.worker, _("Inquires and compares"))
    with backlog:
        note = _("Changes that do not show yet")
        if health.waiting_batches:
            note = _("Imports or syncs still to apply: {n}", n=health.waiting_batches)
        tone = Tone.WAITING if health.is_behind else None
        figure(_("Backlog"), counted(health.waiting_changes), tone=tone, note=note)
    with inquiries:
        figure(_("Waiting inquiries"), counted(due_inquiries), note=_("Due, and not answered yet"))


def last_time(last: Last) -> Value:
    if last.at:
        return when(last.at)
    return _("None among the newest records") if last.perhaps_earlier else _("None yet")


def poll_facts(poll: Poll) -> dict[str, Value]:
    is_shop, status = poll.name == SHOP_SYNC, poll.status
    label = _("Shop's orders read") if is_shop else _("Provider's list read")
    read_at = when(status.succeeded_at) if status and status.succeeded_at else _("Not yet")
    found: dict[str, Value] = {label: Status(read_at, Tone.WAITING) if poll.is_stale else read_at}
    if status and status.failure:
        label = _("Reading the shop fails") if is_shop else _("Reading the list fails")
        found[label] = tr(status.failure)
    return found


def show_account(reception: Reception, activity: Activity, polls: list[Poll]) -> None:
    account = desk().account(reception.account)
    shown: dict[str, Value] = {
        _("Last notification"): last_time(activity.notification),
        _("Last inquiry"): last_time(activity.inquiry),
    }
    if activity.inquiry.failure:
        shown[_("That inquiry failed")] = activity.inquiry.failure
    shown[_("Waiting inquiries")] = counted(activity.due_inquiries)
    for poll in polls:
        shown |= poll_facts(poll)
    with st.container(border=True):
        title = _(
            "{account} · {provider}, {environment}",
            account=account.name,
            provider=account.title,
            environment=account.settings.environment,
        )
        st.subheader(title, anchor=False)
        left, right = st.columns(2, gap="medium")
        with left:
            facts(shown)
        with right:
            st.markdown(_("**Where notifications are received**"))
            setup_steps.show_reception(reception)


@st.fragment(run_every=REFRESH_SECONDS)
def show_status() -> None:
    health, activities = load_health(desk()), load_activity(desk())
    show_figures(health, sum(activity.due_inquiries for activity in activities.values()))
    setup_steps.show()
    for reception in receptions(desk().settings):
        polls = [poll for poll in health.polls if poll.account == reception.account]
        show_account(reception, activities[reception.account], polls)


show_status()
st.caption(_("`paydesk doctor` also checks the keys, the credentials and the clock."))
