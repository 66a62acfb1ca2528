"""Gathering a chargeback's evidence."""

from functools import partial

import streamlit as st

from pages.chargebacks.answer import show_answer
from pages.chargebacks.section import Step
from pages.chargebacks.statement import show_statement
from pages.widgets import _, actor, ask_name, desk, markdown
from services.domain.actors import Role
from services.state.chargebacks.model import Chargeback, Response
from services.workflows.evidence import recording
from services.workflows.evidence.checklist import ITEMS, checklist_for
from services.workflows.evidence.dossier import Act, dossier_of
from services.workflows.evidence.files import MAX_FILE_MB, MAX_FILES


def show_evidence(case: Chargeback) -> None:
    with st.container():
        if actor().may(Role.SUPPORT):
            ask_name("evidence")
        else:
            st.caption(_("Evidence needs the support role."))
        if case.response == Response.SUBMITTED:
            frozen = _("The evidence was submitted, and is frozen until the provider asks anew.")
            st.info(frozen, icon=":material/lock:")
    dossier = dossier_of(desk(), actor(), case)
    for show in (_show_checklist, show_statement, _show_attachments, show_answer, _show_notes):
        show(Step(show.__name__, case, dossier))


def _show_checklist(step: Step) -> None:
    checklist = checklist_for(step.case.state)

    def save(item: str) -> None:
        recording.tick(desk(), actor(), step.case, item, done=st.session_state[step.key(item)])

    with step.box(_("1. Gather evidence ({kind})", kind=checklist.name)):
        for item in checklist.items:
            st.session_state[step.key(item)] = item in step.dossier.ticked
            st.checkbox(
                markdown(ITEMS[item]),
                key=step.key(item),
                disabled=not step.may_edit,
                on_change=step.callback(partial(save, item)),
            )


def _show_attachments(step: Step) -> None:
    # A new key empties the uploader.
    key = step.key(f"file_{st.session_state.setdefault('evidence_uploads', 0)}")

    def save() -> None:
        st.session_state["evidence_uploads"] += 1
        if file := st.session_state[key]:
            recording.attach(desk(), actor(), step.case, file.name, file.getvalue())

    with step.box(_("3. Attach files")):
        for attachment in step.dossier.attachments:
            step.show_entry(attachment, removable=step.may_edit)
        if not (step.may_edit or step.dossier.attachments):
            st.caption(_("There are none."))
        if step.may_edit:
            st.file_uploader(
                _("Up to {count} files, stored encrypted.", count=MAX_FILES),
                ["pdf", "png", "jpg", "jpeg"],
                key=key,
                max_upload_size=MAX_FILE_MB,
                disabled=len(step.dossier.attachments) >= MAX_FILES,
                on_change=step.callback(save),
            )


def _show_notes(step: Step) -> None:
    key = step.key("note")

    def save() -> None:
        recording.add_note(desk(), actor(), step.case, st.session_state[key])
        st.session_state[key] = ""

    with step.box(_("Internal notes")):
        for note in step.dossier.of(Act.INTERNAL_NOTE):
            step.show_entry(note, removable=step.may_act)
        if step.may_act:
            with st.form(step.key("note_form"), border=False):
                st.text_area(_("For colleagues. No pack holds them."), key=key, height=80)
                st.form_submit_button(_("Add note"), on_click=step.callback(save))
