"""The Exceptions screen: the cases that need a person, and what was decided about them."""

import streamlit as st

from pages.exceptions.case import show_case
from pages.exceptions.decision_list import show_all_decisions
from pages.exceptions.queue import show_queue
from pages.widgets import _, actor, ask_name, desk, view_filter, watch_for_new_data
from pages.widgets.presses import handle_presses
from services.domain.actors import Role
from services.state.cases.queries import last_change

# These share one container, so that the forms below keep their state when a message appears.
with st.container():
    if actor().may(Role.SUPPORT) and not actor().name:
        with st.container(width=300):
            ask_name("exceptions")
    handle_presses()

views = {"queue": _("Queue"), "decisions": _("Decisions")}
if case_id := st.query_params.get("case"):
    show_case(case_id)
else:
    watch_for_new_data(lambda: last_change(desk()))
    if view_filter(_("View"), "view", views) == "queue":
        show_queue()
    else:
        show_all_decisions()
