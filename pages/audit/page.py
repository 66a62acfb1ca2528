"""The Audit screen: who did what, and a check that the record has not been altered."""

import streamlit as st

from pages.widgets import (
    N_,
    Column,
    _,
    actor,
    choice_filter,
    desk,
    facts,
    here,
    link,
    markdown,
    paged_table,
    period_filter,
    plain,
    text_filter,
    watch_for_new_data,
)
from services.core.access.audit import (
    AuditEntry,
    AuditFilter,
    count_entries,
    list_entries,
    recorded_actions,
)
from services.core.access.integrity import verify_chain
from services.domain.actors import Proof

MOST_SHOWN = 20
PROOFS: dict[str, str] = {
    Proof.SIGNED_IN: N_("Signed in"),
    Proof.SELF_DECLARED: N_("Self-declared"),
    Proof.OS_USER: N_("Command line"),
    Proof.SYSTEM: N_("Automatic"),
}


def proof_of(entry: AuditEntry) -> str:
    return _(PROOFS[entry.proof]) if entry.proof in PROOFS else entry.proof


def details_of(entry: AuditEntry) -> str:
    return "; ".join(f"{name}: {value}" for name, value in (entry.details or {}).items())


def show_chain_check() -> None:
    check = verify_chain(desk())
    if check.problem:
        problems = [markdown(each) for each in check.altered[:MOST_SHOWN] or [check.problem]]
        if len(check.altered) > MOST_SHOWN:
            problems.append(_("`paydesk verify` lists all {count}.", count=len(check.altered)))
        st.error("  \n".join(problems), icon=":material/gpp_bad:")
    elif check.intact:
        whole = _(
            "The trail is whole up to entry {number}, whose seal is {seal}.",
            number=check.intact,
            seal=check.last_seal,
        )
        st.success(whole, icon=":material/verified_user:")
    else:
        st.info(_("The trail has no entries to check."))


def show_entry(entry: AuditEntry) -> None:
    with st.container(border=True):
        st.subheader(_("Entry {number}", number=entry.number), anchor=False)
        facts(
            {
                _("When"): entry.at,
                _("Who"): entry.by or None,
                _("Identity"): proof_of(entry),
                _("Action"): entry.action,
                _("Subject"): entry.subject,
                **{plain(name): value for name, value in (entry.details or {}).items()},
                _("Seal"): entry.seal,
            }
        )
        link(_("Close"), here(entry=None), icon=":material/close:")


def is_in_the_trail(text: str) -> bool:
    return count_entries(desk(), AuditFilter(text=text)) > 0


watch_for_new_data(lambda: count_entries(desk(), AuditFilter()))
with st.container(horizontal=True, vertical_alignment="center"):
    st.caption(_("Decisions, imports, reveals, exports and closes, each sealed to the one before."))
    check_now = st.button(_("Check the trail"), icon=":material/verified_user:")
with st.container():
    if check_now:
        with st.spinner(_("Checking every entry…")):
            show_chain_check()
    number = st.query_params.get("entry", "")
    if number.isdecimal() and len(number) < 10:
        for opened in list_entries(desk(), actor(), AuditFilter(number=int(number))):
            show_entry(opened)

with st.container(horizontal=True):
    text = text_filter(_("Person or subject"), "text", may_share=is_in_the_trail)
    action = choice_filter(_("Action"), "action", {name: name for name in recorded_actions(desk())})
    period = period_filter(_("Dates"))
wanted = AuditFilter(action=action, text=text, start=period.start, end=period.end)

columns: list[Column[AuditEntry]] = [
    Column(_("Entry"), lambda entry: entry.number),
    Column(_("When"), lambda entry: entry.at),
    Column(_("Who"), lambda entry: entry.by or None),
    Column(_("Identity"), proof_of),
    Column(_("Action"), lambda entry: entry.action),
    Column(_("Subject"), lambda entry: entry.subject, prose=True),
    Column(_("Details"), details_of, export_only=True),
    Column(_("Seal"), lambda entry: entry.seal, export_only=True),
]
paged_table(
    "audit",
    columns,
    lambda page: list_entries(desk(), actor(), wanted, page),
    count_entries(desk(), wanted),
    empty=_("No audit entries match."),
    opens=lambda entry: here(entry=entry.number),
)
