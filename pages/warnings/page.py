"""The Liquidation warnings screen, by user and severity."""

from dataclasses import replace
from datetime import timedelta

import streamlit as st

from pages.widgets import (
    N_,
    Column,
    Link,
    Status,
    Tone,
    _,
    account_filter,
    choice_filter,
    desk,
    figure,
    paged_table,
    period_filter,
    watch_for_new_data,
)
from pages.widgets.filters import bound
from pages.widgets.vocabulary import word
from services.state.coverage.wording import describe
from services.store.rows import Page
from services.workflows.support.warnings import (
    WarningFilter,
    WarningNotice,
    count_users,
    count_warnings,
    gaps_since,
    list_warnings,
    pseudonym_for,
)

SEVERITIES = {"HIGH": N_("High"), "NORMAL": N_("Normal")}
NOTICES = {"FIRST": N_("First"), "UPGRADE": N_("Now high"), "REMINDER": N_("Reminder")}


def severity_of(notice: WarningNotice) -> Status | None:
    severity = notice.state.details.get("severity")
    tone = Tone.BAD if severity == "HIGH" else Tone.WAITING
    return Status(word(SEVERITIES, severity), tone) if severity else None


def position_of(notice: WarningNotice) -> str | None:
    parts = (notice.state.details.get(name) for name in ("margin", "symbol", "side"))
    return " ".join(part for part in parts if part) or None


def user_filter() -> str:
    """Draws the filter. A real user id becomes its pseudonym, to keep it out of the URL."""
    given = st.query_params.get("user", "")
    user = pseudonym_for(desk(), given)
    if user != given:
        st.query_params["user"] = user
    binding = bound("user", user, lambda new: {"user": pseudonym_for(desk(), new)})
    st.text_input(
        _("User"), placeholder=_("User id or pseudonym"), icon=":material/search:", **binding
    )
    return user


def show_last_day() -> None:
    recent = WarningFilter(start=desk().clock() - timedelta(hours=24))
    high = replace(recent, severity="HIGH")
    if gaps := gaps_since(desk(), desk().clock() - timedelta(hours=24)):
        missed = _(
            "{gaps}. Warnings of that time may be missing, and cannot be asked for.",
            gaps=describe(gaps, desk().settings.timezone),
        )
        st.warning(missed, icon=":material/visibility_off:")
    warnings, users, high_users = st.columns(3)
    with warnings:
        figure(_("Warnings in 24 hours"), count_warnings(desk(), recent))
    with users:
        figure(_("Users warned in 24 hours"), count_users(desk(), recent))
    with high_users:
        figure(_("Of them, at high risk"), count_users(desk(), high), tone=Tone.BAD)


watch_for_new_data(lambda: list_warnings(desk(), WarningFilter(), Page(size=1)))
st.caption(_("Each warning is a notice of its own. The provider replays none to offline users."))
show_last_day()
with st.container(horizontal=True):
    user = user_filter()
    severity = choice_filter(
        _("Severity"), "severity", {name: word(SEVERITIES, name) for name in SEVERITIES}
    )
    account = account_filter()
    period = period_filter(_("Dates"))
wanted = WarningFilter(account, user, severity, period.start, period.end)

columns: list[Column[WarningNotice]] = [
    Column(_("When"), lambda notice: notice.state.happened_at),
    Column(
        _("User"),
        lambda notice: notice.pseudonym,
        help=_("A pseudonym: user ids are stored only as hashes."),
    ),
    Column(_("Severity"), severity_of),
    Column(_("Notice"), lambda notice: word(NOTICES, notice.state.status or "") or None),
    Column(_("Risk ratio"), lambda notice: notice.state.details.get("risk_ratio")),
    Column(_("Position"), position_of, prose=True),
    Column(_("Id"), lambda notice: notice.state.object_id),
    Column(_("Episode"), lambda notice: notice.state.details.get("episode"), export_only=True),
    Column(_("Account"), lambda notice: notice.account, export_only=True),
]
paged_table(
    "warnings",
    columns,
    lambda page: list_warnings(desk(), wanted, page),
    count_warnings(desk(), wanted),
    empty=_("No warnings match."),
    opens=lambda notice: Link(
        "trace", ref=notice.state.object_id, account=notice.account, kind=notice.state.kind
    ),
)
