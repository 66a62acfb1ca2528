"""Serves an httpx request handler as an ASGI app, so that a stand-in can listen on a socket."""

import asyncio
from collections.abc import Callable

import httpx
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

Handler = Callable[[httpx.Request], httpx.Response]
# A handler never sleeps. It asks for a delay in this extension of its response.
DELAY = "delay_seconds"


def as_asgi(handle: Handler) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        incoming = Request(scope, receive)
        request = httpx.Request(
            incoming.method,
            str(incoming.url),
            headers=incoming.headers.raw,
            content=await incoming.body(),
        )
        try:
            answer = await run_in_threadpool(handle, request)
        except httpx.TransportError:
            await _hang_up(receive, send)
            return
        if delay := answer.extensions.get(DELAY):
            # The wait ends early if the caller disconnects, so that the server can stop.
            await asyncio.wait([asyncio.ensure_future(receive())], timeout=delay)
        await Response(answer.content, answer.status_code, answer.headers)(scope, receive, send)

    return app


async def _hang_up(receive: Receive, send: Send) -> None:
    # ASGI cannot drop a connection, so this uses uvicorn's own transport.
    send.__self__.transport.abort()  # type: ignore[attr-defined]
    await receive()
