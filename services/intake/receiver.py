"""The receiver: the only part that faces the internet."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from services.desk import Desk
from services.intake.inbox import Beat, Inbox
from services.intake.request_body import read_body
from services.intake.shared_commit import SharedCommit
from services.providers.base import Verdict
from services.store.uptime import BEAT_EVERY


def receiver_app(desk: Desk, more_routes: Sequence[Route] = ()) -> Starlette:
    inbox = Inbox(desk)
    shared = SharedCommit(inbox)

    async def webhook(request: Request) -> Response:
        provider = desk.accounts.get(request.path_params["account"])
        if provider is None:
            return PlainTextResponse("There is no such account.", 404)
        entry = inbox.judge(provider, request.headers, await read_body(request))
        reply = provider.reply(await shared.commit(entry) if entry else Verdict.REFUSED)
        return Response(reply.body, reply.status, reply.headers, "application/json")

    async def health(_request: Request) -> Response:
        if await shared.commit(Beat()) is Verdict.UNAVAILABLE:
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
        Route("/webhooks/{account}", webhook, methods=["POST"]),
        # A provider follows no redirect, and its URL stays frozen on each record.
        Route("/webhooks/{account}/", webhook, methods=["POST"]),
        Route("/healthz", health),
        *more_routes,
    ]
    return Starlette(routes=routes, lifespan=lifespan)
