"""The statement's box. It saves itself, and keeps what it could not save."""

import streamlit as st

from pages.chargebacks.section import Step
from pages.widgets import _, actor, desk, plain
from services.workflows.evidence.pdf import can_print
from services.workflows.evidence.recording import as_stored, save_statement


def show_statement(step: Step) -> None:
    with step.box(_("2. Write your statement")):
        _follow_saved(step)
        if step.may_edit:
            _show_editor(step)
        else:
            for part in step.dossier.statement_parts:
                step.show_entry(part, removable=False)
        with st.container():
            if has_unsaved_statement(step):
                _show_unsaved(step)
            if not can_print(step.dossier.statement):
                st.warning(
                    _(
                        "The PDF's font lacks some of these characters, so the pack also has "
                        "the statement as statement.txt. Upload both."
                    )
                )
        if step.may_act:
            _show_earlier(step)


def has_unsaved_statement(step: Step) -> bool:
    return as_stored(st.session_state[step.key("typed")]) != step.dossier.statement


def _follow_saved(step: Step) -> None:
    """`base` is the saved statement that the typed one began from."""
    state, saved = st.session_state, step.dossier.statement
    typed, base = step.key("typed"), step.key("base")
    if typed not in state or as_stored(state[typed]) in {state[base], saved}:
        state[typed] = state[base] = saved


def _save(step: Step, seen: str) -> None:
    text = st.session_state[step.key("typed")]
    if as_stored(text) != seen:
        save_statement(desk(), actor(), step.case, text, seen=seen)
        st.session_state[step.key("base")] = as_stored(text)


def _show_editor(step: Step) -> None:
    state, box = st.session_state, step.key("statement")

    def save() -> None:
        state[step.key("typed")] = state[box]
        _save(step, state[step.key("base")])

    # Setting the box on every run would overwrite what is being typed.
    if box not in state or as_stored(state[box]) != as_stored(state[step.key("typed")]):
        state[box] = state[step.key("typed")]
    label = _("The bank reads this. It is saved when you leave the box.")
    st.text_area(label, key=box, height=140, on_change=step.callback(save))
    parts = step.dossier.statement_parts
    st.caption(_("Saved: {by}", by=parts[-1].by) if parts else _("Nothing is saved yet."))


def _show_unsaved(step: Step) -> None:
    saved = step.dossier.statement

    def discard() -> None:
        st.session_state[step.key("typed")] = saved

    st.warning(_("What you typed is not saved, and is in no pack."), icon=":material/warning:")
    if step.may_edit:
        st.caption(_("The saved statement:") + f"  \n{plain(saved) or '–'}")
    else:
        st.code(st.session_state[step.key("typed")], None, wrap_lines=True)
    with st.container(horizontal=True):
        if step.may_edit:
            st.button(_("Save mine instead"), on_click=step.callback(lambda: _save(step, saved)))
        st.button(_("Discard mine"), on_click=discard)


def _show_earlier(step: Step) -> None:
    """Always drawn: a box that appeared on saving would move the button under the pointer."""
    earlier, frozen = step.dossier.earlier_statements, step.dossier.frozen_ids
    with st.expander(_("Earlier versions")):
        if not earlier:
            st.caption(_("There are none."))
        for entry in reversed(earlier):
            step.show_entry(entry, removable=entry.id not in frozen)
