"""Changing the page's address, so that a slow browser cannot change it back.

Every rerun takes its filters from the address that the browser had when it asked. One that it
asked for before it had the new address would undo the change. A hidden box holds the number of
the last change, and the browser sends it back with each rerun, which shows such a rerun up.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import streamlit as st

Params = dict[str, list[str]]

_BOX = "address_number"
# More than a person makes while a browser is behind.
_CHANGES_KEPT = 10


@dataclass
class _Address:
    """Of the page that is open."""

    page: str | None = None
    number: int = 0
    latest: Params = field(default_factory=dict)
    earlier: deque[Params] = field(default_factory=lambda: deque(maxlen=_CHANGES_KEPT))
    # Typed text that filters the page and stays out of its address, by the filter's name.
    unshared: dict[str, str] = field(default_factory=dict)


def _address() -> _Address:
    address: _Address = st.session_state.setdefault("address", _Address())
    return address


def current_params() -> Params:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def unshared_texts() -> dict[str, str]:
    """They last until another page is opened."""
    return _address().unshared


def follow_address(page: str) -> None:
    """Call it in each run, before anything reads the address."""
    address = _address()
    if address.page != page:
        address = st.session_state["address"] = _Address(page, address.number)
    _renew_if_stale()
    st.session_state[_BOX] = str(address.number)
    st.text_input(_BOX, key=_BOX)


@contextmanager
def changing_address() -> Iterator[None]:
    """Around a callback's changes to `st.query_params`. Callbacks come before `follow_address`."""
    _renew_if_stale()
    before = current_params()
    yield
    note_change(before, current_params())


def note_change(before: Params, after: Params) -> None:
    address = _address()
    address.earlier.append(before)
    address.number, address.latest = address.number + 1, after


def _renew_if_stale() -> None:
    address = _address()
    if st.session_state.get(_BOX) == str(address.number):
        return
    if current_params() != address.latest and current_params() in address.earlier:
        st.query_params.from_dict(address.latest)
