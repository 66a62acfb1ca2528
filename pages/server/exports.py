"""Serving a download, made when it is asked for, to the person whom it was offered to.

Streamlit's own `/media` may answer a changed file with the old one, and drops a file if the
page reruns twice before the browser has fetched it.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote
from weakref import WeakValueDictionary

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from services.core.desk import Desk
from services.core.exports import check_fetcher
from services.domain.actors import Actor, Forbidden
from services.domain.errors import PaydeskError

EXPORTS = "/exports"
# Where the gate leaves the signed-in person in a request's scope.
SIGNED_IN = "paydesk.signed_in"


@dataclass
class Offer:
    desk: Desk
    offered_to: Actor
    file_name: str
    mime: str
    make: Callable[[], bytes]


_offers: WeakValueDictionary[str, Offer] = WeakValueDictionary()


def publish(offer: Offer) -> str:
    """Returns its URL, which stays the same while the page reruns and ends with the session."""
    held: dict[str, tuple[str, Offer]] = st.session_state.setdefault("offers", {})
    token = held[offer.file_name][0] if offer.file_name in held else secrets.token_urlsafe()
    _offers[token] = offer
    held[offer.file_name] = token, offer
    return f".{EXPORTS}/{token}"


def withdraw_offers() -> None:
    for token, _ in st.session_state.pop("offers", {}).values():
        _offers.pop(token, None)


def _serve(request: Request) -> Response:
    offer = _offers.get(request.path_params["token"])
    if offer is None or request.method != "GET":
        return PlainTextResponse("This download has expired. Reload the page.", 404)
    try:
        if offer.desk.settings.dashboard.has_sign_in:
            check_fetcher(offer.desk, request.scope[SIGNED_IN], offer.offered_to, offer.file_name)
        content = offer.make()
    except PaydeskError as error:
        return PlainTextResponse(str(error), 403 if isinstance(error, Forbidden) else 400)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(offer.file_name, safe='')}",
        "Cache-Control": "no-store",
    }
    return Response(content, headers=headers, media_type=offer.mime)


exports_route = Route(EXPORTS + "/{token}", _serve)
