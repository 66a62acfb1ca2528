"""The Overview screen: what needs a person now."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

import streamlit as st

from pages.widgets import Column, Link, Tone, _, desk, figure, link, watch_for_new_data
from pages.widgets.panels import setup_steps
from pages.widgets.panels.blind_spots import show_blind_spots
from pages.widgets.panels.deliveries import show_delivery_chart
from pages.widgets.panels.known_days import show_known_days
from pages.widgets.tables.grid import show_grid
from pages.widgets.vocabulary import CASE_KINDS, case_deadline, word
from services.admin.setup.health import load_health
from services.state.cases.model import Case
from services.state.cases.queries import (
    CaseFilter,
    QueueCounts,
    count_cases,
    list_cases,
    queue_counts,
)
from services.state.chargebacks.board import count_by_urgency
from services.state.chargebacks.model import Urgency
from services.state.chargebacks.polling import polling_of
from services.state.coverage.blind_spots import all_blind_spots
from services.state.coverage.statements import known_days
from services.state.deliveries.model import State
from services.state.deliveries.queries import state_counts
from services.state.outbox.hold_queries import count_held
from services.state.reconciliation.model import Standing
from services.state.reconciliation.queries import result_counts
from services.store.rows import Page

FIRST_CASES = 6
# Blind spots older than this are shown only on Recovery and Deliveries.
LOOKS_BACK = timedelta(days=90)


def tone_of(number: int, *, in_doubt: bool = False) -> Tone:
    return Tone.BAD if number else Tone.NEUTRAL if in_doubt else Tone.GOOD


def show_exceptions(counts: QueueCounts, in_doubt: bool) -> None:
    waiting = counts.by_kind.total() + counts.to_approve
    note = _("Refunds to approve: {n}", n=counts.to_approve)
    if held := count_held(desk()):
        note += "  \n" + _("Held back from the shop: {n}", n=held)
    tone = tone_of(waiting, in_doubt=in_doubt)
    figure(_("Exceptions to decide"), waiting, Link("exceptions"), tone=tone, note=note)


def show_chargebacks() -> None:
    counts = count_by_urgency(desk(), None)
    due = sum(counts.values())
    pressing = counts[Urgency.UNKNOWN] + counts[Urgency.OVERDUE] + counts[Urgency.DAY]
    incomplete = any(polling.problem for polling in polling_of(desk()))
    note = _("Some may be missing") if incomplete else _("Urgent: {n}", n=pressing)
    if unseen := [name for name, it in desk().accounts.items() if it.has_only_statements]:
        note += "  \n" + _("Not known for {accounts}", accounts=", ".join(unseen))
    in_doubt = incomplete or bool(unseen)
    tone = Tone.WAITING if due and not pressing else tone_of(due, in_doubt=in_doubt)
    figure(_("Evidence due"), due, Link("chargebacks"), tone=tone, note=note)


def show_mismatches(in_doubt: bool) -> None:
    counts = result_counts(desk())
    mismatched, unchecked = counts[Standing.MISMATCHED], counts[Standing.UNCHECKED]
    other_method = counts[Standing.OTHER_METHOD]
    compared = sum(counts.values()) > other_method
    note = _("Unchecked: {n}", n=f"{unchecked:,}") if compared else _("Nothing to compare yet")
    if other_method:
        note += "  \n" + _("Other methods, not checked: {n}", n=f"{other_method:,}")
    figure(
        _("Mismatched"),
        mismatched,
        Link("reconciliation", result=Standing.MISMATCHED),
        tone=tone_of(mismatched, in_doubt=in_doubt or bool(unchecked) or not compared),
        note=note,
    )


def show_deliveries(counts: dict[State, int], in_doubt: bool) -> None:
    note = _("Still retrying: {n}", n=f"{counts[State.RETRYING]:,}")
    if in_doubt:
        note += "  \n" + _("Some may be missing")
    figure(
        _("Finally failed"),
        counts[State.FAILED],
        Link("deliveries", state=State.FAILED),
        tone=tone_of(counts[State.FAILED], in_doubt=in_doubt),
        note=note,
    )


def show_first_cases(in_doubt: bool) -> None:
    st.subheader(_("First in the queue"), anchor=False)
    first = list_cases(desk(), CaseFilter(), Page(1, FIRST_CASES))
    if not first:
        so_far = _("No exception is open so far. That is no all-clear: see above.")
        st.container(border=True).caption(so_far if in_doubt else _("Nothing needs a person now."))
        return
    columns: list[Column[Case]] = [
        Column(_("Kind"), lambda case: word(CASE_KINDS, case.kind)),
        Column(_("Order or id"), lambda case: case.order_id or case.object_id or case.account),
        Column(_("At stake"), lambda case: case.at_stake),
        Column(_("Due"), case_deadline),
        Column(_("Cause"), lambda case: case.summary, prose=True),
    ]
    show_grid("first_cases", columns, first, opens=lambda case: Link("exceptions", case=case.id))
    total = f"{count_cases(desk(), CaseFilter()):,}"
    label = _("The first {count} of {total}. Open the queue", count=len(first), total=total)
    link(label, Link("exceptions"))


queue, delivered = watch_for_new_data(lambda: (queue_counts(desk()), state_counts(desk())))
if setup_steps.show():
    st.stop()

spots = all_blind_spots(desk(), start=desk().clock() - LOOKS_BACK)
show_blind_spots(spots)
only_filed = known_days(desk())
show_known_days(only_filed)
health = load_health(desk())
stalled = health.worker.seen_at is not None and not health.worker.is_up
in_doubt = bool(spots) or stalled or health.is_behind
money_in_doubt = in_doubt or any(known.is_overdue(desk().clock()) for known in only_filed)
has_notifications = any(provider.listens for provider in desk().accounts.values())

cards: list[Callable[[], None]] = [
    partial(show_exceptions, queue, money_in_doubt),
    show_chargebacks,
    partial(show_mismatches, money_in_doubt),
    *[partial(show_deliveries, delivered, in_doubt)] * has_notifications,
]
for column, show in zip(st.columns(len(cards)), cards, strict=True):
    with column:
        show()

show_first_cases(money_in_doubt)

if has_notifications:
    st.subheader(_("Notifications"), anchor=False)
    show_delivery_chart()
