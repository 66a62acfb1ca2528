"""The route that serves downloads. It makes each file on request, and checks who fetches it.

Streamlit's own `/media` is not used: it may answer with an old version of a changed file, and it
drops a file if the page reruns twice before the browser has fetched it.
"""

from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from pages.widgets.downloads import EXPORTS, find_offer
from services.core.exports import check_fetcher
from services.domain.actors import Forbidden
from services.domain.errors import PaydeskError

# The gate stores the signed-in person under this key of the request's ASGI scope.
SIGNED_IN = "paydesk.signed_in"


def _serve(request: Request) -> Response:
    offer = find_offer(request.path_params["token"])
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
