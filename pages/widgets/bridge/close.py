"""Closing a period, and the periods that are closed."""

from datetime import date, timedelta

import streamlit as st

from pages.widgets import (
    Column,
    Link,
    _,
    actor,
    ask_name,
    desk,
    format_time,
    paged_table,
    showing_errors,
)
from services.closing.closed import count_closes, list_closes
from services.closing.closing import LONGEST_WAIVER, close_period
from services.closing.model import NO_BOOK, Close, Line, Span
from services.closing.report import Report
from services.domain.actors import Proof, Role


def days_of(span: Span) -> tuple[date, date]:
    zone = desk().settings.timezone
    last = span.end - timedelta.resolution
    return span.start.astimezone(zone).date(), last.astimezone(zone).date()


def link_to(span: Span, account: str | None) -> Link:
    return Link(None, account=account, **dict(zip(("from", "to"), days_of(span), strict=True)))


def show_who_closed(report: Report) -> None:
    """Accounts that were closed together share a line."""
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
    if report.closes and not report.is_closed:
        st.caption(_("These are today's figures. Choose a closed account to see its frozen ones."))


def show_close_form(report: Report, seen: Report) -> None:
    """`seen` is what was on the screen when the button was pressed."""
    st.subheader(_("Close this period"), anchor=False)
    if report.span.end > desk().clock():
        st.caption(_("A period can be closed once its last day is over."))
        return
    if not actor().may(Role.FINANCE):
        st.caption(_("Closing needs the finance role."))
        return
    with st.form("close_period"):
        still_open = report.bridge.figure(NO_BOOK, Line.STILL_OPEN).number
        st.write(
            _(
                "Closing freezes these figures in every currency, and cannot be undone. "
                "Recorded as still open: {count}.",
                count=f"{still_open:,}",
            )
        )
        waiver = ""
        if set(report.without_statement) - {close.account for close in report.closes}:
            label = _("Why do you close without a complete statement?")
            waiver = st.text_input(label, max_chars=LONGEST_WAIVER)
        ask_name("close")
        if st.form_submit_button(_("Close the period"), type="primary", icon=":material/lock:"):
            with showing_errors(), st.spinner(_("Freezing the figures…")):
                # Whatever comes of it, the next figures shown are fresh ones.
                st.session_state["bridge_outdated"] = True
                close_period(
                    desk(), actor(), report.accounts, report.span, waiver=waiver, seen=seen.bridge
                )
                st.rerun()


def show_closes() -> None:
    if not (total := count_closes(desk())):
        return
    columns: list[Column[Close]] = [
        Column(_("Period"), lambda close: " – ".join(map(str, days_of(close.span)))),
        Column(_("Account"), lambda close: close.account),
        Column(_("Closed by"), lambda close: close.by),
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
