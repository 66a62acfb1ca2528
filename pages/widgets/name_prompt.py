"""Asks who is acting when sign-in is not set up, so that records can name the person."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from pages.widgets.language import _
from pages.widgets.visit import actor, visit
from services.domain.actors import Proof


def ask_name(key: str) -> None:
    """Asks for the name if it is not known yet. Call it before `actor()`; it works in forms."""
    unknown = actor().proof is Proof.SELF_DECLARED and not actor().name
    if unknown and (name := _name_input(f"name_for_{key}").strip()):
        st.session_state["declared_name"] = name
        visit().actor = replace(actor(), name=name)


def show_name_box() -> None:
    """Draws the sidebar's box, in which the person can change the name that they gave."""

    def keep() -> None:
        st.session_state["declared_name"] = st.session_state["sidebar_name"].strip()

    if st.session_state.get("sidebar_name") != actor().name:
        st.session_state["sidebar_name"] = actor().name
    _name_input("sidebar_name", on_change=keep)


def _name_input(key: str, on_change: Callable[[], None] | None = None) -> str:
    return st.text_input(
        _("Your name"),
        key=key,
        max_chars=100,
        help=_("Recorded with what you do, and marked as self-declared: sign-in is not set up."),
        on_change=on_change or "rerun",
    )
