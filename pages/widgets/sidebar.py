"""The sidebar's person and language."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from pages.widgets.language import LANGUAGE_COOKIE, LANGUAGES, N_, _
from pages.widgets.sign_in import sign_out_everywhere
from pages.widgets.visit import actor, desk, runtime, visit
from services.core.access.people import names_with_role
from services.domain.actors import Proof, Role

ROLES = {
    Role.VIEWER: N_("viewer"),
    Role.SUPPORT: N_("support"),
    Role.FINANCE: N_("finance"),
    Role.ADMIN: N_("admin"),
}


def show_person() -> None:
    if runtime().demo:
        st.selectbox(
            _("Signed in as (fictional)"),
            names_with_role(desk()),
            key="fictional_person",
            persist_state="session",
        )
    elif actor().proof is Proof.SELF_DECLARED:
        _show_declared_name()
    else:
        st.caption(_("{name} ({role})", name=actor().name, role=_(ROLES[actor().role])))
        if desk().settings.dashboard.oidc:
            st.button(_("Sign out"), icon=":material/logout:", on_click=sign_out_everywhere)


def _show_declared_name() -> None:
    def keep() -> None:
        st.session_state["declared_name"] = st.session_state["sidebar_name"].strip()

    if st.session_state.get("sidebar_name") != actor().name:
        st.session_state["sidebar_name"] = actor().name
    _name_input("sidebar_name", on_change=keep)


def ask_name(key: str) -> None:
    """Asks for the name if it is still unknown. Call it before `actor()`, in a form or not."""
    unknown = actor().proof is Proof.SELF_DECLARED and not actor().name
    if unknown and (name := _name_input(f"name_for_{key}").strip()):
        st.session_state["declared_name"] = name
        visit().actor = replace(actor(), name=name)


def _name_input(key: str, on_change: Callable[[], None] | None = None) -> str:
    return st.text_input(
        _("Your name"),
        key=key,
        max_chars=100,
        help=_("Recorded with what you do, and marked as self-declared: sign-in is not set up."),
        on_change=on_change or "rerun",
    )


def show_language_choice() -> None:
    def keep() -> None:
        st.session_state["chosen_language"] = st.session_state["sidebar_language"]

    st.session_state["sidebar_language"] = visit().language
    st.segmented_control(
        _("Language"),
        LANGUAGES,
        format_func=LANGUAGES.__getitem__,
        key="sidebar_language",
        required=True,
        label_visibility="collapsed",
        on_change=keep,
    )
    if visit().language != "en":
        st.caption(_("This translation is model-written."))
    if "chosen_language" in st.session_state:
        # A reload starts a new session, and only the browser can set a cookie by then.
        cookie = f"{LANGUAGE_COOKIE}={visit().language}; Max-Age=31536000; Path=/; SameSite=Lax"
        st.html(f"<script>document.cookie = '{cookie}'</script>", unsafe_allow_javascript=True)
