"""Telling of new data without moving what someone is reading, typing or selecting."""

from collections.abc import Callable

import streamlit as st

from pages.widgets.language import _


def watch_for_new_data(probe: Callable[[], object], *, seconds: float = 5) -> None:
    """Offers a refresh once `probe`, a cheap query such as a count, answers differently.

    Call it once on a page, before reading the data. The button floats, so nothing moves.
    """
    shown = probe()

    @st.fragment(run_every=seconds)
    def offer() -> None:
        with st.container(key="new_data", width="content"):
            if probe() != shown and st.button(
                _("Show new data"), icon=":material/refresh:", type="primary"
            ):
                st.rerun()

    offer()
