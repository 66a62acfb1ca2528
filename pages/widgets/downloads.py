"""Files for the user: made only on a click, and recorded in the audit trail."""

import secrets
from collections.abc import Callable, Sequence
from pathlib import PurePath
from urllib.parse import urlencode

import streamlit as st

from pages.widgets.language import _
from pages.widgets.links import current_params
from pages.widgets.visit import actor, carrying_visit, desk
from services.exports import CSV_TYPE, XLSX_TYPE, Sheet, record_export, to_csv, to_xlsx


def download(
    label: str, file_name: str, make: Callable[[], bytes], *, mime: str, audited: bool = True
) -> None:
    """`make` may use `desk()`, `actor()` and `_()`, but not `st`.

    Pass `audited=False` where the service behind `make` writes its own audit entry.
    """
    filters = urlencode(current_params(), doseq=True)

    def produce() -> bytes:
        content = make()
        if audited:
            record_export(desk(), actor(), file_name, filters=filters or None)
        return content

    # Streamlit names a download by its file name and samples of its bytes: under one name, a
    # large file with a small change would be served as the old one. A click draws a new name.
    path = PurePath(file_name)
    st.download_button(
        label,
        carrying_visit(produce),
        file_name=f"{path.stem}-{secrets.token_hex(8)}{path.suffix}",
        mime=mime,
        key=f"download_{file_name}",
        icon=":material/download:",
    )


def export_menu(name: str, sheets: Callable[[], Sequence[Sheet]]) -> None:
    """Every sheet as xlsx, or the first as CSV."""
    zone = desk().settings.timezone
    with st.popover(_("Export"), icon=":material/download:", key=f"export_{name}"):
        download(_("Excel"), f"{name}.xlsx", lambda: to_xlsx(sheets(), zone), mime=XLSX_TYPE)
        download(_("CSV"), f"{name}.csv", lambda: to_csv(sheets()[0], zone), mime=CSV_TYPE)
