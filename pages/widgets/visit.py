"""The context of one script run: the open store, the person and their language."""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import streamlit as st

from services.core.desk import Desk
from services.domain.actors import Actor, Forbidden

T = TypeVar("T")


class Runtime(Protocol):
    @property
    def desk(self) -> Desk: ...

    @property
    def demo(self) -> Any: ...


@dataclass
class Visit:
    runtime: Runtime
    language: str
    # This is None until the person has signed in.
    actor: Actor | None = None


_carried: ContextVar[Visit | None] = ContextVar("visit", default=None)


def set_visit(new: Visit) -> None:
    st.session_state["visit"] = new


def visit() -> Visit:
    return _carried.get() or st.session_state["visit"]


def carrying_visit(work: Callable[[], T]) -> Callable[[], T]:
    """Wraps `work` so that `desk()`, `actor()` and `_()` work outside the session."""
    context = copy_context()
    context.run(_carried.set, visit())
    return lambda: context.copy().run(work)


def runtime() -> Runtime:
    return visit().runtime


def desk() -> Desk:
    return runtime().desk


def actor() -> Actor:
    if (signed_in := visit().actor) is None:
        raise Forbidden("Sign in first.")
    return signed_in
