"""Finding out who is there, before anything is shown."""

import streamlit as st

from pages.widgets.language import LANGUAGE_COOKIE, LANGUAGES, _
from pages.widgets.messages import showing_errors
from pages.widgets.visit import Runtime, Visit, set_visit
from services.access.people import claimed_name, listed_actor
from services.config.dashboard import DashboardSettings
from services.domain.actors import Actor, Proof, Role

# For trying roles and approvals in the demo.
FICTIONAL_PEOPLE = (
    Actor("Demo Admin", Role.ADMIN, Proof.SIGNED_IN),
    Actor("Demo Finance", Role.FINANCE, Proof.SIGNED_IN),
    Actor("Demo Support", Role.SUPPORT, Proof.SIGNED_IN),
    Actor("Demo Viewer", Role.VIEWER, Proof.SIGNED_IN),
)


def begin_visit(runtime: Runtime) -> bool:
    """False after showing the sign-in screen instead."""
    settings = runtime.desk.settings.dashboard
    visit = Visit(runtime, _language(settings))
    set_visit(visit)
    if runtime.demo:
        visit.actor = FICTIONAL_PEOPLE[st.session_state.get("fictional_person", 0)]
    elif settings.proxy:
        # The gate has let only the proxy's requests through.
        visit.actor = listed_actor(settings, st.context.headers.get(settings.proxy.user_header, ""))
    elif not settings.oidc:
        name = st.session_state.get("declared_name", "")
        visit.actor = Actor(name, Role.ADMIN, Proof.SELF_DECLARED)
    elif st.user.is_logged_in:
        with showing_errors():
            visit.actor = listed_actor(settings, claimed_name(settings.oidc, st.user.to_dict()))
    if visit.actor is None:
        _show_sign_in()
    return visit.actor is not None


def _language(settings: DashboardSettings) -> str:
    browser = (st.context.locale or "").partition("-")[0]
    chosen = st.session_state.get("chosen_language") or st.context.cookies.get(LANGUAGE_COOKIE)
    wanted = chosen or settings.language or browser
    return wanted if wanted in LANGUAGES else "en"


def _show_sign_in() -> None:
    st.set_page_config(page_title="paydesk")
    with st.container(horizontal_alignment="center"), st.container(border=True, width=360):
        st.title("paydesk", anchor=False)
        if st.user.is_logged_in:
            st.button(_("Sign out"), on_click=st.logout, width="stretch")
        else:
            st.write(_("Sign in with your work account."))
            st.button(_("Sign in"), on_click=st.login, type="primary", width="stretch")
