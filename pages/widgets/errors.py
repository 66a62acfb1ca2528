"""Shows errors: paydesk's own with their message, and any other without its details."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from pages.widgets.language import _, markdown
from services.domain.errors import PaydeskError

_log = logging.getLogger(__name__)


def show_failure(error: Exception) -> bool:
    """Shows the error. Returns True, which tells Streamlit not to show it as well."""
    if isinstance(error, PaydeskError):
        text = markdown(error.message)
    else:
        _log.error("A page failed", exc_info=error)
        text = _("Something went wrong in paydesk. The dashboard's log has the cause.")
    st.error(text, icon=":material/error:")
    return True


@contextmanager
def showing_errors() -> Iterator[None]:
    """Shows a PaydeskError where it happened, and lets the rest of the screen be drawn."""
    try:
        yield
    except PaydeskError as error:
        show_failure(error)
