"""Keeps a slow browser from undoing a change to the page's URL.

Each rerun reads its filters from the URL that the browser had when it asked for the rerun. If the
browser asked before it received a new URL, that rerun would bring the old filters back. To detect
this, each change gets a number, which a hidden text box holds and the browser sends back with
every rerun. A rerun with an old number gets the latest URL again.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import streamlit as st

Params = dict[str, list[str]]

_BOX = "address_number"
# This is more changes than a person can make while their browser lags behind.
_CHANGES_KEPT = 10


@dataclass
class _Address:
    """The recent URLs of the screen that is open."""

    page: str | None = None
    number: int = 0
    latest: Params = field(default_factory=dict)
    earlier: deque[Params] = field(default_factory=lambda: deque(maxlen=_CHANGES_KEPT))
    # Text that filters the screen but must stay out of the URL, by the filter's name.
    unshared: dict[str, str] = field(default_factory=dict)


def _address() -> _Address:
    address: _Address = st.session_state.setdefault("address", _Address())
    return address


def current_params() -> Params:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def unshared_texts() -> dict[str, str]:
    """Returns the filter texts kept out of the URL. They last until another screen opens."""
    return _address().unshared


def follow_address(page: str) -> None:
    """Restores the latest URL if this run has an old one. Call it before the URL is read."""
    address = _address()
    if address.page != page:
        address = st.session_state["address"] = _Address(page, address.number)
    _renew_if_stale()
    st.session_state[_BOX] = str(address.number)
    st.text_input(_BOX, key=_BOX)


@contextmanager
def changing_address() -> Iterator[None]:
    """Wraps a callback's changes to `st.query_params`, which precede `follow_address`."""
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
