"""A press of a button, held with what was on screen when it was made.

By the time the page runs again, a record may have changed and its list may have another order.
A button's callback is from the run that drew it, so the work that it leaves here is not.
"""

from collections.abc import Callable, Iterable
from threading import Lock

import streamlit as st

from pages.widgets.language import _, markdown
from pages.widgets.tones import Tone
from pages.widgets.visit import carrying_visit
from services.domain.errors import PaydeskError

# Markdown, to show once.
Outcome = tuple[Tone, str]
Work = Callable[[], Iterable[Outcome]]


def press(work: Work) -> None:
    st.session_state.setdefault("presses", []).append(work)


def carry_out_presses() -> None:
    """In the order pressed: a second press starts a new run while the first is still at work."""
    presses: list[Work] = st.session_state.setdefault("presses", [])
    outcomes: list[Outcome] = st.session_state.setdefault("press_outcomes", [])
    turn: Lock = st.session_state.setdefault("press_turn", Lock())

    def work_through() -> None:
        while presses:
            try:
                outcomes.extend(presses.pop(0)())
            except PaydeskError as error:
                outcomes.append((Tone.BAD, markdown(error.message)))

    if presses or turn.locked():
        # A run that has been replaced stops at its next look at the session; this takes none.
        work = carrying_visit(work_through)
        with st.spinner(_("Working…")), turn:
            work()


def show_outcomes() -> None:
    outcomes: list[Outcome] = st.session_state["press_outcomes"]
    for tone, text in outcomes:
        if tone is Tone.GOOD:
            st.success(text, icon=":material/check:")
        elif tone is Tone.WAITING:
            st.info(text, icon=":material/info:")
        else:
            st.error(text, icon=":material/error:")
    # The button may be far below the message.
    if outcomes:
        st.toast(outcomes[-1][1])
    outcomes.clear()
