"""The queue, and decisions on several cases at once."""

from collections.abc import Iterator

import streamlit as st

from pages.widgets import (
    Column,
    Status,
    Tone,
    _,
    account_filter,
    actor,
    choice_filter,
    clear_selection,
    desk,
    format_relative,
    here,
    paged_table,
    switch_filter,
    text_filter,
)
from pages.widgets.exceptions.presses import Outcome, press
from pages.widgets.exceptions.words import ACTIONS, MEANINGS, due
from pages.widgets.vocabulary import CASE_KINDS, CASE_STATES, options, status, word
from services.decisions.deciding import decide_many
from services.decisions.model import IN_BULK, MAX_TEXT_LENGTH, Action, actions_for
from services.domain.actors import Role
from services.domain.findings import CaseKind
from services.review.model import Awaits, Case
from services.review.queries import CaseFilter, assignees, count_cases, list_cases, queue_counts

TABLE = "exceptions"


def state_of(case: Case) -> Status:
    if case.awaits == Awaits.APPROVAL:
        return Status(_("To approve"), Tone.WAITING)
    return status(CASE_STATES, case.state)


def show_queue() -> None:
    wanted = _filters()
    selected = paged_table(
        TABLE,
        _columns(),
        lambda page: list_cases(desk(), wanted, page),
        count_cases(desk(), wanted),
        empty=_("Nothing needs a person now.")
        if wanted == CaseFilter()
        else _("No exceptions match."),
        opens=lambda case: here(case=case.id),
        select_by=(lambda case: case.id) if actor().may(Role.SUPPORT) else None,
    )
    if selected:
        _show_bulk_form(selected)


def _filters() -> CaseFilter:
    counts = queue_counts(desk())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ref = text_filter(_("Find"), "ref", placeholder=_("Exception, order or id"))
        state = choice_filter(_("State"), "state", options(CASE_STATES))
        kind = choice_filter(_("Kind"), "kind", options(CASE_KINDS))
        names = [*assignees(desk()), *st.query_params.get_all("assignee")]
        assignee = choice_filter(_("Assignee"), "assignee", {name: name for name in names})
        account = account_filter()
    with st.container(horizontal=True, vertical_alignment="center"):
        snoozed = switch_filter(_("Snoozed ({count})", count=counts.snoozed), "snoozed")
        st.caption(
            _("Deadlines first, then each currency's largest amounts in turn, then the oldest.")
        )
    return CaseFilter(state, kind, account, assignee, ref, snoozed)


def _columns() -> list[Column[Case]]:
    return [
        Column(_("Kind"), lambda case: word(CASE_KINDS, case.kind)),
        Column(_("Order or id"), lambda case: case.order_id or case.object_id),
        Column(_("At stake"), lambda case: case.at_stake),
        Column(_("State"), state_of),
        Column(_("Due"), due),
        Column(_("Opened"), lambda case: format_relative(case.opened_at)),
        Column(_("Assignee"), lambda case: case.assignee),
        Column(_("Exception"), lambda case: case.id, export_only=True),
        Column(_("Version"), lambda case: case.version, export_only=True),
        Column(_("Account"), lambda case: case.account, export_only=True),
        Column(_("Provider's id"), lambda case: case.object_id, export_only=True),
        Column(_("Cause"), lambda case: case.summary, export_only=True),
        Column(_("Deadline"), lambda case: case.due_at, export_only=True),
        Column(_("Opened at"), lambda case: case.opened_at, export_only=True),
    ]


def _show_bulk_form(selected: list[Case]) -> None:
    def pressed() -> None:
        action, reason = st.session_state["bulk_action"], st.session_state["bulk_reason"]
        press(lambda: _decide_all(selected, action, reason))

    with st.form("bulk_decision"):
        st.subheader(
            _("Decide the selected exceptions ({count})", count=len(selected)), anchor=False
        )
        st.caption(", ".join(map(_named, selected)))
        fitting = [action for action in IN_BULK if all(action in actions_for(c) for c in selected)]
        allowed = [action.value for action in fitting if actor().may(action.least_role)]
        st.radio(
            _("Decision"),
            allowed,
            None,
            options(ACTIONS).__getitem__,
            key="bulk_action",
            horizontal=True,
            captions=[_meaning(selected, action) for action in allowed],
        )
        st.text_input(_("Reason"), key="bulk_reason", max_chars=MAX_TEXT_LENGTH)
        st.form_submit_button(_("Record for each"), type="primary", on_click=pressed)


def _meaning(selected: list[Case], action: str) -> str:
    if action == Action.UPDATE and selected[0].kind == CaseKind.DUNNING_DUE:
        return _("Cancel these subscriptions.")
    return word(MEANINGS, action)


def _named(case: Case) -> str:
    return _("{case} ({ref})", case=case.id, ref=case.order_id or case.object_id or case.account)


def _decide_all(selected: list[Case], action: str | None, reason: str) -> Iterator[Outcome]:
    if action is None:
        yield Tone.BAD, _("Choose a decision.")
        return
    result = decide_many(desk(), actor(), selected, action, reason)
    if result.decided:
        yield Tone.GOOD, _("Decisions recorded: {count}.", count=len(result.decided))
    for case_id, why in result.refused.items():
        yield Tone.BAD, _("Skipped {case}: {why}", case=case_id, why=why)
    clear_selection(TABLE)
