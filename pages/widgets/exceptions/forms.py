"""Acting on one case: deciding, commenting, assigning and snoozing."""

from collections.abc import Callable, Iterator
from datetime import timedelta

import streamlit as st

from pages.widgets import N_, Tone, _, actor, desk, markdown
from pages.widgets.exceptions.presses import Outcome, press
from pages.widgets.exceptions.words import ACTIONS, MEANINGS
from pages.widgets.vocabulary import options, word
from services.decisions import triage
from services.decisions.deciding import decide
from services.decisions.effects import automatic_action
from services.decisions.evidence import Known
from services.decisions.inquiring import inquire_about
from services.decisions.model import MAX_TEXT_LENGTH, Action, actions_for
from services.decisions.steps import update_step
from services.review.model import Case, CaseState

SNOOZES = {
    timedelta(hours=4): N_("4 hours"),
    timedelta(days=1): N_("1 day"),
    timedelta(days=3): N_("3 days"),
    timedelta(days=7): N_("1 week"),
}


def show_decision_form(known: Known) -> None:
    case = known.case
    allowed = [action.value for action in actions_for(case) if actor().may(action.least_role)]
    # Another version is another form: what was typed for one cannot decide the next.
    key = f"{case.id}_{case.version}"

    def pressed() -> None:
        action, reason = st.session_state[f"action_{key}"], st.session_state[f"reason_{key}"]
        order_id = st.session_state.get(f"order_{key}", "")
        despite_dispute = st.session_state.get(f"despite_{key}", False)
        press(lambda: _decide(case, action, reason, order_id, despite_dispute))

    with st.form(f"decision_{key}", border=False, enter_to_submit=False):
        st.radio(
            _("Decision"),
            allowed,
            None,
            options(ACTIONS).__getitem__,
            key=f"action_{key}",
            captions=[_meaning(known, action) for action in allowed],
            label_visibility="collapsed",
        )
        if Action.LINK in allowed:
            st.text_input(_("Order to link to"), key=f"order_{key}")
        if known.open_disputes and Action.REFUND in allowed:
            st.warning(_("This payment has an open chargeback. With a refund, you may pay twice."))
            st.checkbox(_("Refund despite the chargeback"), key=f"despite_{key}")
        st.text_area(_("Reason"), key=f"reason_{key}", max_chars=MAX_TEXT_LENGTH, height=68)
        st.form_submit_button(
            _("Record decision"), key=f"decide_{key}", type="primary", on_click=pressed
        )


def _meaning(known: Known, action: str) -> str:
    if action != Action.UPDATE:
        return word(MEANINGS, action)
    if automatic_action(desk(), known):
        return _("paydesk does this itself: {step}", step=update_step(known))
    return markdown(update_step(known))


def _decide(
    case: Case, action: str | None, reason: str, order_id: str, despite_dispute: bool
) -> Iterator[Outcome]:
    if action is None:
        yield Tone.BAD, _("Choose a decision.")
        return
    decide(
        desk(),
        actor(),
        case.id,
        case.version,
        action,
        reason,
        order_id=order_id,
        despite_dispute=despite_dispute,
    )
    yield Tone.GOOD, _("Recorded for {case}: {action}.", case=case.id, action=word(ACTIONS, action))


def show_inquiry_button(case: Case) -> None:
    st.button(
        _("Ask again now"),
        icon=":material/sync:",
        on_click=lambda: _do(lambda: inquire_about(desk(), actor(), case), _("Checked just now.")),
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
            if users := desk().settings.dashboard.users:
                st.selectbox(_("Assignee"), list(users), None, key=key, placeholder=_("Nobody"))
            else:
                st.text_input(_("Assignee"), key=key, placeholder=_("Nobody"))
            st.form_submit_button(_("Save"), on_click=lambda: assign(st.session_state[key] or ""))


def show_snooze_menu(case: Case) -> None:
    def snooze(length: timedelta | None) -> None:
        until = desk().clock() + length if length else None
        done = _("Snoozed.") if length else _("Back in the queue")
        _do(lambda: triage.snooze(desk(), actor(), case.id, until), done)

    if case.snoozed_until and case.snoozed_until > desk().clock():
        st.button(_("End the snooze"), icon=":material/alarm:", on_click=snooze, args=(None,))
    elif case.state != CaseState.RESOLVED:
        with st.popover(_("Snooze"), icon=":material/snooze:"):
            for length, label in SNOOZES.items():
                st.button(_(label), type="tertiary", on_click=snooze, args=(length,))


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
    def work() -> Iterator[Outcome]:
        act()
        yield Tone.GOOD, done

    press(work)
