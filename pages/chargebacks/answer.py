"""Downloading the pack, and recording what was done with it."""

from functools import partial

import streamlit as st

from pages.chargebacks.section import Step, text_of
from pages.chargebacks.statement import has_unsaved_statement
from pages.chargebacks.words import RESPONSES
from pages.widgets import _, actor, desk, download, format_time, plain, showing_errors, tr
from services.domain.actors import Role
from services.domain.objects import EVIDENCE_DUE
from services.state.chargebacks.model import Response
from services.workflows.evidence.dossier import Act, Dossier, Entry
from services.workflows.evidence.pack import ZIP_TYPE, evidence_pack, submitted_pack
from services.workflows.evidence.responding import (
    intend,
    responses_open_to,
    submit,
    withdraw_submission,
)

PREVIEW_LENGTH = 600


def show_answer(step: Step) -> None:
    case = step.case
    with step.box(_("4. Answer in the Portal, and record it here")):
        with st.container(horizontal=True):
            if step.may_edit:
                _show_buttons(step)
        for entry in step.dossier.of(*Response, Act.WITHDRAW):
            _show_response(step, entry)
        if case.response == Response.SUBMITTED and step.may_act and actor().may(Role.FINANCE):
            _show_withdrawal(step)
        if case.state.phase in EVIDENCE_DUE:
            st.caption(_("paydesk sends nothing. It keeps reminding until the provider confirms."))


def _show_buttons(step: Step) -> None:
    """The pack is behind a button: a link could be fetched before the typed text is saved."""
    is_saved = not has_unsaved_statement(step)
    button = partial(st.button, disabled=not is_saved)
    if button(_("Evidence pack"), icon=":material/download:") and is_saved:
        st.dialog(_("Evidence pack"), on_dismiss="rerun")(_offer_pack)(step)
    for response in responses_open_to(actor(), step.case):
        label, key = _(RESPONSES[response]), step.key(response)
        if response != Response.SUBMITTED:
            st.button(label, key=key, on_click=step.callback(partial(_intend, step, response)))
        elif button(label, key=key) and is_saved:
            st.dialog(_("Record the submission?"), on_dismiss="rerun")(_confirm_submission)(step)


def _intend(step: Step, response: Response) -> None:
    intend(desk(), actor(), step.case, response)


def _show_contents(dossier: Dossier) -> None:
    statement = dossier.statement
    heading = _("The merchant's statement")
    st.markdown(f"**{heading}**")
    if statement:
        st.markdown(plain(statement[:PREVIEW_LENGTH]) + " …" * (len(statement) > PREVIEW_LENGTH))
    else:
        st.warning(_("There is no statement."), icon=":material/warning:")
    st.markdown(f"**{_('Attachments')}**")
    st.markdown("  \n".join(map(text_of, dossier.attachments)) or _("There are none."))
    st.caption(_("Internal notes are not in the pack."))


def _offer_pack(step: Step) -> None:
    _show_contents(step.dossier)
    download(
        _("Download"),
        f"evidence-{step.case.id}.zip",
        lambda: evidence_pack(desk(), actor(), step.case, tr),
        mime=ZIP_TYPE,
        audited=False,
    )


def _confirm_submission(step: Step) -> None:
    dossier = step.dossier
    _show_contents(dossier)
    if dossier.last_pack is None:
        st.warning(_("Nobody has downloaded this pack yet."), icon=":material/warning:")
    elif not dossier.last_pack_is_current:
        text = _("The evidence has changed since the pack was downloaded. Upload the new pack.")
        st.warning(text, icon=":material/warning:")
    st.write(
        _(
            "This freezes the evidence, and takes the chargeback out of the queue until the "
            "provider asks anew. Only finance can take it back."
        )
    )
    if st.button(_("Yes, it is submitted"), type="primary"):
        with showing_errors():
            submit(desk(), actor(), step.case, dossier.revision, tr)
            st.rerun()


def _show_response(step: Step, entry: Entry) -> None:
    what = _("Taken back") if entry.act == Act.WITHDRAW else _(RESPONSES[entry.act])
    said = _("{what}: {name}, {time}", what=what, name=entry.by, time=format_time(entry.at))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"{said}  \n{text_of(entry)}" if entry.act == Act.WITHDRAW else said)
        if entry.act == Response.SUBMITTED and step.may_act:
            download(
                _("What was submitted"),
                f"submitted-{step.case.id}-{entry.id}.zip",
                lambda: submitted_pack(desk(), actor(), step.case, entry.id, tr),
                mime=ZIP_TYPE,
                audited=False,
            )


def _show_withdrawal(step: Step) -> None:
    key = step.key("withdrawal_reason")

    def withdraw() -> None:
        withdraw_submission(desk(), actor(), step.case, st.session_state[key])

    with st.expander(_("It was not submitted")), st.form(step.key("withdrawal"), border=False):
        st.text_input(_("Reason"), key=key)
        st.form_submit_button(_("Take it back"), on_click=step.callback(withdraw))
