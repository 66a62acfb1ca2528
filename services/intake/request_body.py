"""Reading a request's body within a size and a time."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

MAX_BODY_BYTES = 2**20
MAX_BODY_SECONDS = 10
_TOO_LARGE = "The body is over 1 MiB."
_CLOSE = {"Connection": "close"}


async def read_body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, _TOO_LARGE)
    body = bytearray()
    try:
        async with asyncio.timeout(MAX_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise HTTPException(413, _TOO_LARGE)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The body did not arrive within 10 s.", _CLOSE) from None
    return bytes(body)
