"""The form that decides one case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import streamlit as st

from pages.exceptions.words import ACTIONS
from pages.widgets import Tone, _, actor, desk, markdown
from pages.widgets.presses import Feedback, press
from pages.widgets.vocabulary import options, word
from services.domain.actors import Forbidden
from services.domain.errors import InputError
from services.domain.text import Message
from services.state.cases.model import Case
from services.workflows.decisions.choices import CLOSING, Choice, choice_of, offer
from services.workflows.decisions.context import CaseContext
from services.workflows.decisions.deciding import DecisionPreview, decide, preview
from services.workflows.decisions.model import MAX_TEXT_LENGTH, Action


@dataclass
class DecisionDraft:
    """Input that is kept when a decision is refused, even if the case has a new version."""

    reason: str = ""
    # The previews on screen of linking to an order, by case version and order id.
    links: dict[tuple[int, str], DecisionPreview] = field(default_factory=dict)


@dataclass(frozen=True)
class Entered:
    action: str | None
    reason: str
    order_id: str
    despite_dispute: bool
    # This is None if the question was not asked, or not answered.
    release: bool | None


def draft_for(name: str) -> DecisionDraft:
    draft: DecisionDraft = st.session_state.setdefault(f"draft_{name}", DecisionDraft())
    return draft


def sentences(effects: Sequence[Message]) -> str:
    return " ".join(map(markdown, effects))


def show_decision_form(known: CaseContext) -> None:
    case, draft = known.case, draft_for(known.case.id)
    offered = offer(desk(), actor(), known)
    if offered.choices:
        _show_form(known, {choice.action.value: choice for choice in offered.choices}, draft)
    elif draft.reason:
        st.text_area(_("Reason"), draft.reason, height=68, key=f"kept_{case.id}")
    for action, why in offered.refused.items():
        st.caption(_("Not possible now: {action}. {why}", action=word(ACTIONS, action), why=why))


def _show_form(known: CaseContext, choices: dict[str, Choice], draft: DecisionDraft) -> None:
    case = known.case
    # The widget keys include the version, so that a choice made for one version of the case cannot
    # be submitted for the next.
    key = f"{case.id}_{case.version}"
    asks_release = bool(known.held) and Action.DISMISS in choices

    def pressed(shown: dict[tuple[int, str], DecisionPreview]) -> None:
        entered = _entered(key)
        if shown:
            entered = replace(entered, action=Action.LINK, release=None)
        draft.reason = entered.reason
        seen = shown.get((case.version, entered.order_id))
        press(lambda: _decide(case, entered, draft, seen, asks_release=asks_release))

    def caption(choice: Choice) -> str:
        # Resolving or dismissing leaves out the effect on a held payment, because the separate
        # question below decides that.
        return sentences(choice.effects if choice.action not in CLOSING else choice.own_effects)

    with st.form(f"decision_{key}", border=False, enter_to_submit=False):
        st.radio(
            _("Decision"),
            list(choices),
            None,
            options(ACTIONS).__getitem__,
            key=f"action_{key}",
            captions=[caption(choice) for choice in choices.values()],
            label_visibility="collapsed",
        )
        if asks_release:
            _ask_release(known, key)
        if Action.LINK in choices:
            st.text_input(_("Order to link to"), key=f"order_{key}")
        if known.open_disputes and any(choice.refund for choice in choices.values()):
            st.warning(_("This payment has an open chargeback. With a refund, you may pay twice."))
            st.checkbox(_("Refund despite the chargeback"), key=f"despite_{key}")
        st.session_state.setdefault(f"reason_{key}", draft.reason)
        st.text_area(_("Reason"), key=f"reason_{key}", max_chars=MAX_TEXT_LENGTH, height=68)
        shown = {named: link for named, link in draft.links.items() if named[0] == case.version}
        for (_version, order_id), link in shown.items():
            (st.warning if link.needs_confirmation else st.info)(sentences(link.choice.effects))
            label = _("Link to order {order}", order=order_id)
            st.form_submit_button(label, key=f"link_{key}", on_click=pressed, args=(shown,))
        st.form_submit_button(
            _("Record decision"), key=f"decide_{key}", type="primary", on_click=pressed, args=({},)
        )


def _ask_release(known: CaseContext, key: str) -> None:
    labels = {True: _("Release it to the shop"), False: _("Keep it from the shop")}
    answers = {}
    for release in labels:
        try:
            choice = choice_of(desk(), actor(), known, Action.DISMISS, release=release)
        except (InputError, Forbidden):
            continue
        answers[release] = sentences(choice.on_payments)
    st.radio(
        _("If you resolve or dismiss, what becomes of the held payment?"),
        list(answers),
        None,
        labels.__getitem__,
        key=f"release_{key}",
        captions=list(answers.values()),
    )


def _entered(key: str) -> Entered:
    values = st.session_state
    action = values[f"action_{key}"]
    return Entered(
        action,
        values[f"reason_{key}"],
        values.get(f"order_{key}", "").strip(),
        values.get(f"despite_{key}", False),
        values.get(f"release_{key}") if action in CLOSING else None,
    )


def _decide(
    case: Case,
    entered: Entered,
    draft: DecisionDraft,
    seen: DecisionPreview | None,
    *,
    asks_release: bool,
) -> Iterator[Feedback]:
    action, order_id = entered.action, entered.order_id
    draft.links.clear()
    if action is None:
        yield Tone.BAD, _("Choose a decision.")
        return
    if asks_release and action in CLOSING and entered.release is None:
        yield Tone.BAD, _("Say what becomes of the held payment.")
        return
    asked = (desk(), actor(), case.id, case.version, action)
    if action == Action.LINK and (link := preview(*asked, order_id=order_id)) != seen:
        draft.links[case.version, order_id] = link
        yield Tone.WAITING, _("Nothing is recorded yet. Read what the link does, and confirm it.")
        return
    decide(
        *asked,
        entered.reason,
        order_id=order_id,
        despite_dispute=entered.despite_dispute,
        release=entered.release,
        confirms=lambda effect: seen is not None and effect == seen.effect,
    )
    draft.reason = ""
    yield Tone.GOOD, _("Recorded for {case}: {action}.", case=case.id, action=word(ACTIONS, action))
