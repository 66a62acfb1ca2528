"""What needs a person now."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from pages.widgets import (
    Column,
    Link,
    Tone,
    _,
    desk,
    figure,
    format_time,
    link,
    setup_steps,
    watch_for_new_data,
)
from pages.widgets.deliveries.chart import show_delivery_chart
from pages.widgets.exceptions.words import due
from pages.widgets.grid import show_grid
from pages.widgets.vocabulary import CASE_KINDS, word
from services.chargebacks.board import count_by_urgency
from services.chargebacks.model import Urgency
from services.chargebacks.polling import polling_of
from services.deliveries.model import State
from services.deliveries.queries import state_counts
from services.incidents.queries import open_incidents
from services.outbox.queries import count_held
from services.reconciliation.model import Standing
from services.reconciliation.queries import result_counts
from services.review.model import Case
from services.review.queries import CaseFilter, QueueCounts, count_cases, list_cases, queue_counts
from services.store.rows import Page

FIRST_CASES = 6


def tone_of(number: int, *, in_doubt: bool = False) -> Tone:
    return Tone.BAD if number else Tone.NEUTRAL if in_doubt else Tone.GOOD


def show_exceptions(counts: QueueCounts) -> None:
    waiting = counts.by_kind.total() + counts.to_approve
    note = _("Refunds to approve: {n}", n=counts.to_approve)
    if held := count_held(desk()):
        note += "  \n" + _("Held back from the shop: {n}", n=held)
    figure(_("Exceptions to decide"), waiting, Link("exceptions"), tone=tone_of(waiting), note=note)


def show_chargebacks() -> None:
    counts = count_by_urgency(desk(), None)
    due = sum(counts.values())
    pressing = counts[Urgency.UNKNOWN] + counts[Urgency.OVERDUE] + counts[Urgency.DAY]
    incomplete = any(polling.problem for polling in polling_of(desk()))
    note = _("Some may be missing") if incomplete else _("Urgent: {n}", n=pressing)
    tone = Tone.WAITING if due and not pressing else tone_of(due, in_doubt=incomplete)
    figure(_("Evidence due"), due, Link("chargebacks"), tone=tone, note=note)


def show_mismatches() -> None:
    counts = result_counts(desk())
    mismatched, unchecked = counts[Standing.MISMATCHED], counts[Standing.UNCHECKED]
    figure(
        _("Mismatched"),
        mismatched,
        Link("reconciliation", result=Standing.MISMATCHED),
        tone=tone_of(mismatched, in_doubt=bool(unchecked)),
        note=_("Unchecked: {n}", n=f"{unchecked:,}"),
    )


def show_deliveries(counts: dict[State, int]) -> None:
    figure(
        _("Finally failed"),
        counts[State.FAILED],
        Link("deliveries", state=State.FAILED),
        tone=tone_of(counts[State.FAILED]),
        note=_("Still retrying: {n}", n=f"{counts[State.RETRYING]:,}"),
    )


def show_first_cases() -> None:
    st.subheader(_("First in the queue"), anchor=False)
    first = list_cases(desk(), CaseFilter(), Page(1, FIRST_CASES))
    if not first:
        st.container(border=True).caption(_("Nothing needs a person now."))
        return
    columns: list[Column[Case]] = [
        Column(_("Kind"), lambda case: word(CASE_KINDS, case.kind)),
        Column(_("Order or id"), lambda case: case.order_id or case.object_id or case.account),
        Column(_("At stake"), lambda case: case.at_stake),
        Column(_("Due"), due),
        Column(_("Cause"), lambda case: case.summary, prose=True),
    ]
    show_grid("first_cases", columns, first, opens=lambda case: Link("exceptions", case=case.id))
    total = f"{count_cases(desk(), CaseFilter()):,}"
    label = _("The first {count} of {total}. Open the queue", count=len(first), total=total)
    link(label, Link("exceptions"))


queue, delivered = watch_for_new_data(lambda: (queue_counts(desk()), state_counts(desk())))
if setup_steps.show():
    st.stop()

for incident in open_incidents(desk()):
    with st.container(border=True):
        going_on = _(
            "{account}: {what}, since {time}.",
            account=incident.account,
            what=incident.headline,
            time=format_time(incident.started_at),
        )
        st.error(going_on, icon=":material/report:")
        link(_("Incidents"), Link("recovery", view="incidents"))

cards: list[Callable[[], None]] = [
    partial(show_exceptions, queue),
    show_chargebacks,
    show_mismatches,
    partial(show_deliveries, delivered),
]
for column, show in zip(st.columns(len(cards)), cards, strict=True):
    with column:
        show()

show_first_cases()

st.subheader(_("Notifications"), anchor=False)
show_delivery_chart()
