"""The form that closes a period, and the list of closed periods."""

from datetime import date, timedelta

import streamlit as st

from pages.widgets import (
    Column,
    Link,
    _,
    actor,
    ask_name,
    bullet_list,
    desk,
    format_time,
    paged_table,
    showing_errors,
)
from services.core.access.integrity import altered_closes
from services.domain.actors import Proof, Role
from services.workflows.closing.bridge.model import Span
from services.workflows.closing.closed import Close, count_closes, list_closes
from services.workflows.closing.closing import LONGEST_WAIVER, close_period, prepare_close
from services.workflows.closing.confirmation import open_questions, totals_to_freeze
from services.workflows.closing.report import PeriodReport


def days_of(span: Span) -> tuple[date, date]:
    zone = desk().settings.timezone
    last = span.end - timedelta.resolution
    return span.start.astimezone(zone).date(), last.astimezone(zone).date()


def link_to(span: Span, account: str | None) -> Link:
    return Link(None, account=account, **dict(zip(("from", "to"), days_of(span), strict=True)))


def show_who_closed(report: PeriodReport) -> None:
    """Says who closed the period. Accounts that were closed together share a line."""
    acts: dict[tuple[object, ...], list[Close]] = {}
    for close in report.closes:
        acts.setdefault((close.by, close.at), []).append(close)
    for closes in acts.values():
        first = closes[0]
        declared = first.proof == Proof.SELF_DECLARED
        said = _(
            "Closed for {accounts} by {name} on {time}.",
            accounts=", ".join(close.account for close in closes),
            name=first.by,
            time=format_time(first.at),
        )
        if declared:
            said += " " + _("The name is self-declared.")
        if waiver := next((close.waiver for close in closes if close.waiver), None):
            said += " " + _("Waiver: {reason}", reason=waiver)
        st.success(said, icon=":material/lock:")
    if report.closes and report.open_accounts:
        said = _(
            "Not closed for {accounts}. The figures add today's for those to the closed ones.",
            accounts=", ".join(report.open_accounts),
        )
        st.info(said, icon=":material/lock_open:")
    if report.other_closes:
        st.caption(_("Some of these days are in a closed period. Open it for its closed figures."))


def show_close_form(report: PeriodReport, seen: PeriodReport) -> None:
    """`seen` is the report that was on screen when the button was pressed."""
    st.subheader(_("Close this period"), anchor=False)
    state, period = st.session_state, (report.open_accounts, report.span)
    if report.span.end > desk().clock():
        st.caption(_("A period can be closed once its last day is over."))
    elif report.other_closes:
        st.caption(_("Choose days that no closed period has."))
    elif not actor().may(Role.FINANCE):
        st.caption(_("Closing needs the finance role."))
    elif state.get("close_asked") == period:
        _ask_to_confirm(report, seen)
    else:
        st.caption(_("You will see what is still open, and be asked to confirm."))
        if st.button(_("Close the period"), type="primary", icon=":material/lock:"):
            with showing_errors(), st.spinner(_("Bringing the figures up to date…")):
                prepare_close(desk(), actor(), report.accounts, report.span)
                state.update(close_asked=period, bridge_outdated=True)
                st.rerun()


def _ask_to_confirm(report: PeriodReport, seen: PeriodReport) -> None:
    first, last = days_of(report.span)
    with st.form("close_period", enter_to_submit=False):
        st.write(
            _(
                "Close {first} to {last} for {accounts}? This cannot be undone.",
                first=first,
                last=last,
                accounts=", ".join(report.open_accounts),
            )
        )
        st.markdown(bullet_list(totals_to_freeze(report)))
        if open_points := list(open_questions(desk(), report)):
            st.warning(_("It would be closed with:") + "\n" + bullet_list(open_points))
        waiver = ""
        if set(report.without_statement) & set(report.open_accounts):
            label = _("Why do you close without a complete statement?")
            waiver = st.text_input(label, max_chars=LONGEST_WAIVER)
        ask_name("close")
        with st.container(horizontal=True):
            st.form_submit_button(_("Keep it open"), on_click=_forget_question)
            confirmed = st.form_submit_button(
                _("Close it for good"), type="primary", icon=":material/lock:"
            )
        if confirmed:
            with showing_errors(), st.spinner(_("Freezing the figures…")):
                # The next run adds the period up again, whether or not the close succeeds.
                st.session_state["bridge_outdated"] = True
                close_period(
                    desk(), actor(), report.accounts, report.span, waiver=waiver, seen=seen.bridge
                )
                _forget_question()
                st.rerun()


def _forget_question() -> None:
    st.session_state.pop("close_asked", None)


def show_closes() -> None:
    if not (total := count_closes(desk())):
        return
    altered = altered_closes(desk(), [close.id for close in list_closes(desk())])
    forged = _("ALTERED outside paydesk")
    columns: list[Column[Close]] = [
        Column(_("Period"), lambda close: " – ".join(map(str, days_of(close.span)))),
        Column(_("Account"), lambda close: close.account),
        Column(_("Closed by"), lambda close: forged if close.id in altered else close.by),
        Column(_("Closed at"), lambda close: close.at),
        Column(_("Waiver"), lambda close: close.waiver, prose=True),
    ]
    st.subheader(_("Closed periods"), anchor=False)
    paged_table(
        "closes",
        columns,
        lambda page: list_closes(desk(), page),
        total,
        empty="",
        opens=lambda close: link_to(close.span, close.account),
        page_size=10,
    )
