"""The list of past imports, and the form that withdraws one."""

import streamlit as st

from pages.widgets import (
    Column,
    Link,
    Status,
    Tone,
    _,
    actor,
    ask_name,
    bullet_list,
    desk,
    facts,
    here,
    link,
    markdown,
    paged_table,
    showing_errors,
)
from services.workflows.imports.past import (
    PastImport,
    count_imports,
    imports_version,
    list_imports,
    load_import,
)
from services.workflows.imports.withdrawing import LONGEST_REASON, effects_of, withdraw


def show_past_imports() -> None:
    columns: list[Column[PastImport]] = [
        Column(_("Id"), lambda past: past.id, export_only=True),
        Column(_("When"), lambda past: past.at),
        Column(_("What"), lambda past: past.title),
        Column(_("Account"), _account),
        Column(_("Rows"), lambda past: past.rows),
        Column(_("Exported at"), lambda past: past.as_of, export_only=True),
        Column(_("Complete for"), _complete_days),
        Column(_("Who"), lambda past: past.by, prose=True),
        Column(_("State"), _status),
        Column(_("Reason"), lambda past: past.withdrawal_reason, export_only=True),
    ]
    st.subheader(_("Past imports"), anchor=False)
    st.caption(_("Open an import to withdraw it."))
    paged_table(
        "imports",
        columns,
        lambda page: list_imports(desk(), page),
        count_imports(desk()),
        empty=_("Nothing has been imported yet."),
        opens=lambda past: here(id=past.id),
        page_size=10,
    )


def show_import(import_id: str) -> None:
    link(_("All imports"), Link("imports"), icon=":material/arrow_back:")
    past = load_import(desk(), import_id)
    details, action = st.columns([2, 3], gap="large")
    with details:
        st.subheader(markdown(past.title), anchor=False)
        facts(
            {
                _("State"): _status(past),
                _("Account"): _account(past),
                _("Rows"): past.rows,
                _("Exported at"): past.as_of,
                _("Complete for"): _complete_days(past),
                _("When"): past.at,
                _("Who"): past.by,
                _("Id"): past.id,
            }
        )
    with action:
        if past.withdrawn:
            _show_withdrawal(past)
        else:
            _ask_to_withdraw(past)


def _show_withdrawal(past: PastImport) -> None:
    st.subheader(_("Withdrawn"), anchor=False)
    facts(
        {
            _("When"): past.withdrawn_at,
            _("Who"): past.withdrawn_by,
            _("Reason"): past.withdrawal_reason,
        }
    )
    st.caption(
        _("The other pages follow as the worker reads it. To undo this, import the file again.")
    )


def _ask_to_withdraw(past: PastImport) -> None:
    st.subheader(_("Withdraw this import"), anchor=False)
    if not actor().may(past.role):
        st.caption(_("This needs the finance role."))
        return
    # Working out the effects is slow, so they are cached until another import or withdrawal
    # changes them.
    state, seen = st.session_state, (past.id, imports_version(desk()))
    is_new = state.get("withdrawal_effects", (None,))[0] != seen
    if is_new:
        with st.spinner(_("Working out what would change…")):
            state["withdrawal_effects"] = seen, effects_of(desk(), actor(), past)
    st.info(bullet_list(state["withdrawal_effects"][1]))
    with st.form(f"withdraw_{past.id}", border=False):
        reason = st.text_input(_("Why do you withdraw it?"), max_chars=LONGEST_REASON)
        ask_name("withdraw")
        pressed = st.form_submit_button(_("Withdraw"), type="primary", icon=":material/undo:")
    if pressed and is_new:
        st.warning(_("The imports have changed meanwhile. Read the effect above, and press again."))
    elif pressed:
        with showing_errors():
            withdraw(desk(), actor(), past.id, reason)
            st.rerun()


def _status(past: PastImport) -> Status:
    if past.withdrawn:
        return Status(_("Withdrawn"), Tone.NEUTRAL)
    return (
        Status(_("Replaced"), Tone.NEUTRAL) if past.replaced else Status(_("In force"), Tone.GOOD)
    )


def _account(past: PastImport) -> str:
    accounts = ", ".join(past.accounts)
    return f"{accounts} ({past.shop})" if past.shop else accounts


def _complete_days(past: PastImport) -> str | None:
    edges, zone = (past.complete_from, past.complete_to), desk().settings.timezone
    return " – ".join(f"{edge.astimezone(zone):%Y-%m-%d}" for edge in edges if edge) or None
