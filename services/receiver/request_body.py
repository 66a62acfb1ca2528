"""Reading a request's body within a size and a time."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import Request

from services.core.connections import BODY_ARRIVED

MAX_BODY_BYTES = 2**20
MAX_BODY_SECONDS = 10
_TOO_LARGE = "The body is over 1 MiB."
_TOO_SLOW = "The body did not arrive within 10 s."
_CLOSE = {"Connection": "close"}


async def read_body(request: Request) -> bytes:
    if BODY_ARRIVED in request.scope:
        # The usual case, in which a timer would cost more than the reading.
        return await _read(request)
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, _TOO_LARGE)
    try:
        async with asyncio.timeout(MAX_BODY_SECONDS):
            return await _read(request)
    except TimeoutError:
        raise HTTPException(408, _TOO_SLOW, _CLOSE) from None


async def _read(request: Request) -> bytes:
    body = bytearray()
    while (message := await request.receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        if not message.get("more_body"):
            return bytes(body)
    raise HTTPException(408, _TOO_SLOW, _CLOSE)
