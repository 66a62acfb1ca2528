"""Failures, as a person sees them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from pages.widgets.language import _, markdown
from services.domain.errors import PaydeskError

_log = logging.getLogger(__name__)


def show_failure(error: Exception) -> bool:
    """True tells Streamlit that the failure has been shown."""
    if isinstance(error, PaydeskError):
        text = markdown(error.message)
    else:
        _log.error("A page failed", exc_info=error)
        text = _("Something went wrong in paydesk. The dashboard's log has the cause.")
    st.error(text, icon=":material/error:")
    return True


@contextmanager
def showing_errors() -> Iterator[None]:
    """Around an action: a refusal is shown in place, and the rest of the page is still drawn."""
    try:
        yield
    except PaydeskError as error:
        show_failure(error)
