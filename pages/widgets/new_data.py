"""Telling of new data without moving what someone is reading, typing or selecting."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from pages.widgets.language import _

T = TypeVar("T")


def watch_for_new_data(probe: Callable[[], T], *, seconds: float = 5) -> T:
    """Offers a refresh once `probe`, a cheap query such as a count, answers differently.

    Call it once on a page, before reading the data. The button floats, so nothing moves.
    Returns the answer as it stands, so that the page need not ask again.
    """
    shown, is_fresh = probe(), True

    @st.fragment(run_every=seconds)
    def offer() -> None:
        nonlocal is_fresh
        has_changed, is_fresh = not is_fresh and probe() != shown, False
        with st.container(key="new_data", width="content"):
            if has_changed and st.button(
                _("Show new data"), icon=":material/refresh:", type="primary"
            ):
                st.rerun()

    offer()
    return shown
