"""Download buttons. A file is made only when it is fetched, and the audit trail records that.

`pages/server/exports.py` serves the files that are offered here.
"""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode
from weakref import WeakValueDictionary

import streamlit as st

from pages.widgets.address import current_params
from pages.widgets.language import _
from pages.widgets.name_prompt import ask_name
from pages.widgets.visit import actor, carrying_visit, desk
from services.core.desk import Desk
from services.core.exports import CSV_TYPE, XLSX_TYPE, Sheet, record_export, to_csv, to_xlsx
from services.domain.actors import Actor

EXPORTS = "/exports"
_ICON = ":material/download:"


@dataclass
class DownloadOffer:
    """A file that one person may fetch while their session lasts."""

    desk: Desk
    offered_to: Actor
    file_name: str
    mime: str
    make: Callable[[], bytes]


_offers: WeakValueDictionary[str, DownloadOffer] = WeakValueDictionary()


def find_offer(token: str) -> DownloadOffer | None:
    return _offers.get(token)


def _publish(offer: DownloadOffer) -> str:
    """Returns the offer's URL, which stays the same across reruns and ends with the session."""
    held: dict[str, tuple[str, DownloadOffer]] = st.session_state.setdefault("offers", {})
    token = held[offer.file_name][0] if offer.file_name in held else secrets.token_urlsafe()
    _offers[token] = offer
    held[offer.file_name] = token, offer
    return f".{EXPORTS}/{token}"


def withdraw_offers() -> None:
    """Makes every download link of this session invalid."""
    for token, _offer in st.session_state.pop("offers", {}).values():
        _offers.pop(token, None)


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

    def show_link() -> None:
        url = _publish(DownloadOffer(desk(), actor(), file_name, mime, carrying_visit(produce)))
        st.link_button(label, url, icon=_ICON)

    @st.dialog(_("Who is downloading?"), on_dismiss="rerun")
    def ask_first() -> None:
        with st.container():
            ask_name("download")
        if actor().name:
            show_link()

    if actor().name:
        show_link()
    elif st.button(label, icon=_ICON, key=f"download_{file_name}"):
        ask_first()


def export_menu(name: str, sheets: Callable[[], Sequence[Sheet]]) -> None:
    """Draws a menu that offers all the sheets as xlsx, or the first one as CSV."""
    zone = desk().settings.timezone
    with st.popover(_("Export"), icon=_ICON, key=f"export_{name}"):
        download(_("Excel"), f"{name}.xlsx", lambda: to_xlsx(sheets(), zone), mime=XLSX_TYPE)
        download(_("CSV"), f"{name}.csv", lambda: to_csv(sheets()[0], zone), mime=CSV_TYPE)
