"""Serving a download, made when it is asked for.

Streamlit's own `/media` may answer a changed file with the old one, and drops a file if the
page reruns twice before the browser has fetched it.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote
from weakref import WeakValueDictionary

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from services.domain.errors import PaydeskError

EXPORTS = "/exports"


@dataclass
class Offer:
    """It can be fetched for as long as its session holds on to it."""

    file_name: str
    mime: str
    make: Callable[[], bytes]
    token: str = field(default_factory=secrets.token_urlsafe)

    def __post_init__(self) -> None:
        _offers[self.token] = self

    @property
    def url(self) -> str:
        return f".{EXPORTS}/{self.token}"


_offers: WeakValueDictionary[str, Offer] = WeakValueDictionary()


def _serve(request: Request) -> Response:
    offer = _offers.get(request.path_params["token"])
    if offer is None or request.method != "GET":
        return PlainTextResponse("This download has expired. Reload the page.", 404)
    try:
        content = offer.make()
    except PaydeskError as error:
        return PlainTextResponse(str(error), 400)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(offer.file_name, safe='')}",
        "Cache-Control": "no-store",
    }
    return Response(content, headers=headers, media_type=offer.mime)


exports_route = Route(EXPORTS + "/{token}", _serve)
