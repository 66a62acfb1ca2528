"""Incidents, and what one of them affected."""

import streamlit as st

from pages.widgets import (
    Column,
    Link,
    Status,
    Tone,
    _,
    badge,
    desk,
    facts,
    format_time,
    here,
    link,
    markdown,
    paged_table,
)
from pages.widgets.vocabulary import KINDS, word
from services.coverage.gaps import Gap
from services.domain.text import Message, msg, storable
from services.incidents.queries import (
    Affected,
    Incident,
    count_incidents,
    list_affected,
    list_incidents,
    load_incident,
)
from services.incidents.wording import headline
from services.recovery.resend import resending_accounts

SIGNS_SHOWN = 5


def show_incidents() -> None:
    incident = load_incident(desk(), storable(st.query_params.get("incident", "")))
    if incident:
        with st.container(border=True):
            _show_incident(incident)
    columns: list[Column[Incident]] = [
        Column(_("State"), _state),
        Column(_("What"), lambda row: row.headline, prose=True),
        Column(_("Account"), lambda row: row.account),
        Column(_("Began"), lambda row: row.started_at),
        Column(_("Ended"), lambda row: row.ended_at),
        Column(_("Affected"), lambda row: row.affected),
    ]
    paged_table(
        "incidents",
        columns,
        lambda page: list_incidents(desk(), page),
        count_incidents(desk()),
        empty=_("No incidents. A restart that affected nothing is not listed."),
        opens=lambda row: here(incident=row.id, affected_page=None),
    )


def _state(incident: Incident) -> Status:
    return Status(_("Ended"), Tone.GOOD) if incident.ended_at else Status(_("Going on"), Tone.BAD)


def _span(sign: Gap) -> Message:
    start = format_time(sign.started_at)
    if sign.ended_at is None:
        return msg("since {start}", start=start)
    return msg("from {start} to {end}", start=start, end=format_time(sign.ended_at))


def _follow_up(incident: Incident) -> Message:
    if incident.inquired:
        return msg("Everything that was open has been put to the provider.")
    return msg("When it has ended, the worker asks about everything that was open.")


def _show_incident(incident: Incident) -> None:
    st.markdown(f"**{markdown(incident.headline)}** {badge(_state(incident))}")
    for sign in incident.signs[:SIGNS_SHOWN]:
        st.caption(markdown(msg("{what} {when}", what=headline({sign.kind}), when=_span(sign))))
    facts({_("Account"): incident.account, _("Inquiries"): _follow_up(incident)})
    columns: list[Column[Affected]] = [
        Column(_("Kind"), lambda row: word(KINDS, row.kind)),
        Column(_("Id"), lambda row: row.object_id),
        Column(_("Order"), lambda row: row.order_id),
        Column(_("Status"), lambda row: row.status),
        Column(_("Amount"), lambda row: row.money),
        Column(_("Notification"), lambda row: _("Missing") if row.missing else _("Came late")),
        Column(_("Shop agrees"), lambda row: row.shop_agrees),
    ]
    paged_table(
        "affected",
        columns,
        lambda page: list_affected(desk(), incident, page),
        incident.affected,
        empty=_("Nothing is known to be affected so far."),
        opens=lambda row: Link("trace", ref=row.object_id),
        page_size=10,
    )
    with st.container(horizontal=True):
        if incident.account in resending_accounts(desk()):
            link(_("Resend plan"), Link("recovery", view="resend", account=incident.account))
        link(_("Close"), here(incident=None, affected_page=None), icon=":material/close:")
