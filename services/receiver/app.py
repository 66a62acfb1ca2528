"""The receiver's HTTP application. It is the only part of paydesk that faces the internet."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from services.core.desk import Desk
from services.providers.base import Provider
from services.providers.webhooks import ReceiptVerdict
from services.receiver.inbox import Beat, Inbox
from services.receiver.request_body import BodyReader
from services.receiver.shared_commit import SharedCommit
from services.store.continuity.uptime import BEAT_EVERY


def receiver_app(desk: Desk, more_routes: Sequence[Route] = ()) -> ASGIApp:
    inbox = Inbox(desk)
    shared = SharedCommit(inbox)
    reader = BodyReader()

    # Both spellings of the path are served: a provider follows no redirect, and keeps using the URL
    # that a payment was created with.
    by_path = {
        f"/webhooks/{n}{end}": each
        for n, each in desk.accounts.items()
        if each.webhooks
        for end in ("", "/")
    }

    @cache
    def answer(provider: Provider, verdict: ReceiptVerdict) -> Response:
        reply = provider.require_webhooks().reply(verdict)
        return Response(reply.body, reply.status, reply.headers, "application/json")

    async def webhook(provider: Provider, request: Request) -> Response:
        try:
            entry = inbox.judge(provider, request.headers, await reader.read(request))
        except HTTPException as refusal:
            return PlainTextResponse(refusal.detail, refusal.status_code, refusal.headers)
        return answer(provider, await shared.commit(entry) if entry else ReceiptVerdict.REFUSED)

    async def no_account(_request: Request) -> Response:
        return PlainTextResponse("There is no such account.", 404)

    async def health(_request: Request) -> Response:
        if await shared.commit(Beat()) is ReceiptVerdict.UNAVAILABLE:
            return PlainTextResponse("The store is unavailable.", 503)
        return PlainTextResponse("ok")

    async def keep_beating() -> None:
        while True:
            await asyncio.sleep(BEAT_EVERY.total_seconds())
            await shared.commit(Beat())

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        await shared.commit(Beat())
        beating = asyncio.create_task(keep_beating())
        yield
        beating.cancel()
        await shared.commit(Beat())
        await shared.drain()

    routes = [
        Route("/webhooks/{account}", no_account, methods=["POST"]),
        Route("/webhooks/{account}/", no_account, methods=["POST"]),
        Route("/healthz", health),
        *more_routes,
    ]
    routed = Starlette(routes=routes, lifespan=lifespan)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        """Notifications bypass Starlette's routing and middleware, which saves a tenth of their
        cost.
        """
        if scope.get("method") == "POST" and (provider := by_path.get(scope["path"])):
            response = await webhook(provider, Request(scope, receive))
            await response(scope, receive, send)
        else:
            await routed(scope, receive, send)

    return app
