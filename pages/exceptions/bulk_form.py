"""The form that decides several cases at once."""

from collections.abc import Iterator

import streamlit as st

from pages.exceptions.decision_form import DecisionDraft, draft_for, sentences
from pages.exceptions.words import ACTIONS
from pages.widgets import Tone, _, actor, clear_selection, desk
from pages.widgets.presses import Feedback, press
from pages.widgets.vocabulary import options
from services.state.cases.model import Case
from services.workflows.decisions.choices import Choice
from services.workflows.decisions.deciding import decide_many, offer_for_all
from services.workflows.decisions.model import MAX_TEXT_LENGTH


def show_bulk_form(table: str, selected: list[Case]) -> None:
    draft = draft_for("bulk")

    def pressed() -> None:
        action = st.session_state["bulk_action"]
        draft.reason = reason = st.session_state["bulk_reason"]
        press(lambda: _decide_all(table, selected, action, reason, draft))

    offered = offer_for_all(desk(), actor(), selected)
    if not offered:
        st.info(_("No decision of yours fits all the selected exceptions. Open them one by one."))
        return
    with st.form("bulk_decision"):
        st.subheader(
            _("Decide the selected exceptions ({count})", count=len(selected)), anchor=False
        )
        st.caption(", ".join(map(_named, selected)))
        st.radio(
            _("Decision"),
            [action.value for action in offered],
            None,
            options(ACTIONS).__getitem__,
            key="bulk_action",
            captions=[_effects(choices) for choices in offered.values()],
        )
        st.session_state.setdefault("bulk_reason", draft.reason)
        st.text_input(_("Reason"), key="bulk_reason", max_chars=MAX_TEXT_LENGTH)
        st.form_submit_button(_("Record for each"), type="primary", on_click=pressed)


def _effects(choices: list[Choice]) -> str:
    """Returns one line for each distinct effect."""
    return "  \n".join(dict.fromkeys(sentences(choice.effects) for choice in choices))


def _named(case: Case) -> str:
    return _("{case} ({ref})", case=case.id, ref=case.order_id or case.object_id or case.account)


def _decide_all(
    table: str, selected: list[Case], action: str | None, reason: str, draft: DecisionDraft
) -> Iterator[Feedback]:
    if action is None:
        yield Tone.BAD, _("Choose a decision.")
        return
    result = decide_many(desk(), actor(), selected, action, reason)
    if result.decided:
        yield Tone.GOOD, _("Decisions recorded: {count}.", count=len(result.decided))
    for case_id, why in result.refused.items():
        yield Tone.BAD, _("Skipped {case}: {why}", case=case_id, why=why)
    if not result.refused:
        draft.reason = ""
    clear_selection(table)
