"""Chargebacks: which need evidence by when, and what they have cost."""

import streamlit as st

from pages.widgets import _, account_filter, desk, format_time, view_filter, watch_for_new_data
from pages.widgets.chargeback_board import show_board, show_list
from services.chargebacks.board import DECIDED, UNDER_REVIEW, ChargebackFilter, count_by_urgency
from services.chargebacks.polling import Polling, polling_of


def warn_of(polling: Polling) -> None:
    last = format_time(polling.succeeded_at) if polling.succeeded_at else _("never")
    text = _(
        "Chargebacks of {account} may be missing. {why} Last read: {last}.",
        account=polling.account,
        why=polling.problem,
        last=last,
    )
    st.error(text, icon=":material/sync_problem:")


watch_for_new_data(lambda: count_by_urgency(desk()))
pollings = polling_of(desk())
with st.container():
    for polling in pollings:
        if polling.problem:
            warn_of(polling)

views = {"due": _("Evidence due"), "review": _("Under review"), "decided": _("Decided")}
with st.container(horizontal=True, vertical_alignment="bottom"):
    view = view_filter(_("View"), "view", views)
    account = account_filter([polling.account for polling in pollings]) if pollings[1:] else None
if view == "due":
    show_board(account, complete=not any(polling.problem for polling in pollings))
else:
    show_list(ChargebackFilter(UNDER_REVIEW if view == "review" else DECIDED, account))
