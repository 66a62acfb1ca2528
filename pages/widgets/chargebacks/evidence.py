"""Gathering a chargeback's evidence, and recording what was done with it."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from pages.widgets import (
    _,
    actor,
    ask_name,
    desk,
    download,
    format_time,
    markdown,
    plain,
    showing_errors,
    tr,
)
from pages.widgets.chargebacks.words import RESPONSES
from services.chargebacks.model import Chargeback, Response
from services.domain.actors import Role
from services.domain.errors import PaydeskError
from services.evidence import recording
from services.evidence.checklist import ITEMS, checklist_for
from services.evidence.dossier import Dossier, Entry, dossier_of
from services.evidence.files import MAX_FILE_MB, MAX_FILES
from services.evidence.pack import ZIP_TYPE, evidence_pack


def show_evidence(case: Chargeback) -> None:
    with st.container():
        if actor().may(Role.SUPPORT):
            ask_name("evidence")
        else:
            st.caption(_("Evidence needs the support role."))
    may_act = actor().may(Role.SUPPORT) and bool(actor().name)
    dossier = dossier_of(desk(), actor(), case)
    for step in (_show_checklist, _show_notes, _show_attachments, _show_responses):
        with st.container(border=True):
            step(case, dossier, may_act)
            if failure := st.session_state.pop(f"failure{step.__name__}", None):
                with showing_errors():
                    raise failure


def _key(case: Chargeback, name: str) -> str:
    return f"evidence_{case.account}_{case.id}_{name}"


def _attempt(step: Callable[..., None], act: Callable[[], None]) -> None:
    """As a callback, so with the case as it was drawn. A refusal shows in that step's box."""
    try:
        act()
    except PaydeskError as error:
        st.session_state[f"failure{step.__name__}"] = error


def _show_checklist(case: Chargeback, dossier: Dossier, may_act: bool) -> None:
    checklist = checklist_for(case.state)
    st.markdown(f"**{_('1. Gather evidence ({kind})', kind=checklist.name)}**")

    def save(item: str) -> None:
        recording.tick(desk(), actor(), case, item, done=st.session_state[_key(case, item)])

    for item in checklist.items:
        st.session_state[_key(case, item)] = item in dossier.ticked
        st.checkbox(
            markdown(ITEMS[item]),
            key=_key(case, item),
            disabled=not may_act,
            on_change=partial(_attempt, _show_checklist, partial(save, item)),
        )


def _show_notes(case: Chargeback, dossier: Dossier, may_act: bool) -> None:
    st.markdown(f"**{_('2. Write your statement')}**")
    for note in dossier.notes:
        _show_entry(_show_notes, case, note, may_act)
    if not may_act:
        return
    key = _key(case, "note")

    def save() -> None:
        recording.add_note(desk(), actor(), case, st.session_state[key])
        st.session_state[key] = ""

    with st.form(_key(case, "note_form"), border=False):
        label = _("Notes go into the PDF, which the bank reads.")
        st.text_area(label, key=key, max_chars=recording.MAX_NOTE_LENGTH, height=80)
        st.form_submit_button(_("Add note"), on_click=partial(_attempt, _show_notes, save))


def _show_attachments(case: Chargeback, dossier: Dossier, may_act: bool) -> None:
    st.markdown(f"**{_('3. Attach files')}**")
    for attachment in dossier.attachments:
        _show_entry(_show_attachments, case, attachment, may_act)
    if not may_act:
        return
    # A new key empties the uploader.
    uploads = st.session_state.setdefault("evidence_uploads", 0)
    key = _key(case, f"file_{uploads}")

    def save() -> None:
        st.session_state["evidence_uploads"] += 1
        if file := st.session_state[key]:
            recording.attach(desk(), actor(), case, file.name, file.getvalue())

    st.file_uploader(
        _("Up to {count} files, stored encrypted.", count=MAX_FILES),
        ["pdf", "png", "jpg", "jpeg"],
        key=key,
        max_upload_size=MAX_FILE_MB,
        on_change=partial(_attempt, _show_attachments, save),
    )


def _show_entry(step: Callable[..., None], case: Chargeback, entry: Entry, may_act: bool) -> None:
    missing = _("(erased)") if actor().may(Role.SUPPORT) else _("(hidden)")
    with st.container(horizontal=True, wrap=False):
        signed = _("{name}, {time}", name=entry.by, time=format_time(entry.at))
        text = plain(entry.text) if entry.text else missing
        st.markdown(f"{text}  \n:small[{signed}]", width="stretch")
        if may_act:
            with st.popover(_("Remove"), type="tertiary", key=_key(case, f"ask_{entry.id}")):
                erase = partial(recording.remove, desk(), actor(), case, entry.id)
                st.button(
                    _("Erase for good"),
                    key=_key(case, f"remove_{entry.id}"),
                    on_click=partial(_attempt, step, erase),
                )


def _show_responses(case: Chargeback, dossier: Dossier, may_act: bool) -> None:
    st.markdown(f"**{_('4. Answer in the Portal, and record it here')}**")
    if may_act:
        download(
            _("Evidence pack"),
            f"evidence-{case.id}.zip",
            lambda: evidence_pack(desk(), actor(), case, tr),
            mime=ZIP_TYPE,
            audited=False,
        )
    if may_act and case.urgency:
        with st.container(horizontal=True):
            for response in Response:
                record = partial(recording.respond, desk(), actor(), case, response)
                st.button(
                    _(RESPONSES[response]),
                    key=_key(case, response),
                    icon=":material/check:" if case.response == response else None,
                    disabled=case.response == response,
                    on_click=partial(_attempt, _show_responses, record),
                )
    for entry in dossier.responses:
        said = {"what": _(RESPONSES[entry.act]), "name": entry.by, "time": format_time(entry.at)}
        st.markdown(_("{what}: {name}, {time}", **said))
    if case.urgency:
        st.caption(_("paydesk sends nothing. It keeps reminding until the provider confirms."))
