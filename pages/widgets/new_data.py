"""Offers a refresh when data changes, since redrawing would disturb reading and typing."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from pages.widgets.language import _

T = TypeVar("T")


def watch_for_new_data(probe: Callable[[], T], *, seconds: float = 5) -> T:
    """Shows a refresh button once `probe`, a cheap query, gives a different result.

    Call it once on a screen, before reading the data. It returns the probe's current result, so
    that the screen need not run the same query again.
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
