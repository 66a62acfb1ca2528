"""Returns a person to the page that they asked for once they have signed in.

Streamlit's sign-in always ends on the default page. This middleware keeps the requested address
in a cookie, and rewrites the redirect that ends the sign-in.
"""

from urllib.parse import quote, unquote

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pages.frame.screens import SCREENS
from pages.server.gate import own_path
from services.core.config.dashboard import DashboardSettings

_COOKIE = "paydesk_wanted"
_COOKIE_OPTIONS = "Path=/; HttpOnly; SameSite=Lax"
_PAGE_PATHS = {"/", *(f"/{screen.name}" for screen in SCREENS)}


class KeepDeepLink:
    def __init__(self, app: ASGIApp, settings: DashboardSettings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_changed(message: Message) -> None:
            if message["type"] == "http.response.start" and self._settings.oidc:
                self._change(HTTPConnection(scope), MutableHeaders(scope=message))
            await send(message)

        await self._app(scope, receive, send_changed)

    def _change(self, request: HTTPConnection, response: MutableHeaders) -> None:
        path = own_path(request.scope)
        if path in _PAGE_PATHS:
            wanted = quote(f"{path}?{request.url.query}".removesuffix("?"), safe="")
            response.append("Set-Cookie", f"{_COOKIE}={wanted}; Max-Age=900; {_COOKIE_OPTIONS}")
        elif path == "/oauth2callback" and "Location" in response:
            wanted = unquote(request.cookies.get(_COOKIE, ""))
            if wanted.partition("?")[0] in _PAGE_PATHS:
                response["Location"] = f"{self._settings.url}{quote(wanted, safe='/?&=%+')}"
