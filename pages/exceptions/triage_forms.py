"""The controls that act on a case without deciding it: ask again, assign, snooze and comment."""

from collections.abc import Callable, Iterator
from datetime import timedelta

import streamlit as st

from pages.widgets import N_, Tone, _, actor, desk
from pages.widgets.presses import Feedback, press
from services.core.access.people import names_with_role
from services.state.cases.model import Case
from services.workflows.decisions import triage
from services.workflows.decisions.inquiring import inquire_about
from services.workflows.decisions.model import MAX_TEXT_LENGTH

SNOOZES = {
    timedelta(hours=4): N_("4 hours"),
    timedelta(days=1): N_("1 day"),
    timedelta(days=3): N_("3 days"),
    timedelta(days=7): N_("1 week"),
}


def show_inquiry_button(case: Case) -> None:
    done = _("Checked just now.")
    if desk().account(case.account).has_only_statements:
        if not desk().shops_of(case.account):
            return
        done = _("The shop was checked just now. The provider cannot be asked.")
    st.button(
        _("Ask again now"),
        icon=":material/sync:",
        on_click=lambda: _do(lambda: inquire_about(desk(), actor(), case), done),
    )


def show_assignee_menu(case: Case) -> None:
    key = f"assignee_{case.id}"

    def assign(name: str) -> None:
        _do(lambda: triage.assign(desk(), actor(), case.id, name), _("The assignee is saved."))

    with st.popover(_("Assign"), icon=":material/person:"):
        st.button(
            _("Assign to me"), on_click=lambda: assign(actor().name), disabled=not actor().name
        )
        with st.form(f"form_{key}", border=False):
            if users := names_with_role(desk()):
                st.selectbox(_("Assignee"), list(users), None, key=key, placeholder=_("Nobody"))
            else:
                st.text_input(_("Assignee"), key=key, placeholder=_("Nobody"))
            st.form_submit_button(_("Save"), on_click=lambda: assign(st.session_state[key] or ""))


def show_snooze_menu(case: Case) -> None:
    def snooze(length: timedelta | None) -> None:
        until = desk().clock() + length if length else None
        done = _("Snoozed.") if length else _("Back in the queue")
        _do(lambda: triage.snooze(desk(), actor(), case.id, until), done)

    now = desk().clock()
    if case.snoozed_until and case.snoozed_until > now:
        st.button(_("End the snooze"), icon=":material/alarm:", on_click=snooze, args=(None,))
    elif lengths := [n for n in SNOOZES if not triage.snooze_refusal(actor(), case, now + n, now)]:
        with st.popover(_("Snooze"), icon=":material/snooze:"):
            for length in lengths:
                st.button(_(SNOOZES[length]), type="tertiary", on_click=snooze, args=(length,))


def show_comment_form(case: Case) -> None:
    key = f"comment_{case.id}"

    def pressed() -> None:
        text = st.session_state[key]

        def add() -> None:
            triage.comment(desk(), actor(), case.id, text)
            st.session_state[key] = ""

        _do(add, _("The comment is saved."))

    row = st.form(f"form_{key}", border=False)
    with row, st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(_("Comment"), key=key, max_chars=MAX_TEXT_LENGTH)
        st.form_submit_button(_("Add comment"), on_click=pressed)


def _do(act: Callable[[], None], done: str) -> None:
    def work() -> Iterator[Feedback]:
        act()
        yield Tone.GOOD, done

    press(work)
