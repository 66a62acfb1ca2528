"""Reading request bodies within limits of size, time, memory and number.

A proxy passes a body on as it arrives, so slow and large bodies reach the receiver through it.
"""

import asyncio
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request

# Parsed headers stay in memory while the body arrives, and many short ones take a megabyte.
MAX_HEADERS = 200
MAX_BODY_BYTES = 2**20
MAX_BODY_SECONDS = 10
# These two limits apply to all the bodies that are still arriving, together.
MAX_UNFINISHED_BYTES = 64 * 2**20
# Each body has a connection, and a process may usually have 1,024 files open.
MAX_UNFINISHED = 900
# A burst of genuine requests must not push each other out before they are read.
SAFE_FOR_SECONDS = 1
CHECK_EVERY_SECONDS = 0.1

_TOO_MANY_HEADERS = "There are over 200 headers."
_TOO_LARGE = "The body is over 1 MiB."
_TOO_SLOW = "The body did not arrive in time."
_CLOSE = {"Connection": "close"}


@dataclass(slots=True, eq=False)
class _Upload:
    task: asyncio.Task[object]
    began_at: float
    size: int = 0


class BodyReader:
    """When room runs out, it gives up on the oldest or largest body, so new requests get in."""

    def __init__(self) -> None:
        # A dict keeps them in order, oldest first.
        self._unfinished: dict[_Upload, None] = {}
        self._bytes = 0
        # All bodies share one timer: `asyncio.timeout` for each would cost more than reading it.
        self._timer: asyncio.TimerHandle | None = None

    async def read(self, request: Request) -> bytes:
        """Raises HTTPException for a request that is too large or too slow."""
        _check_headers(request.scope["headers"])
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task is not None
        self._timer = self._timer or loop.call_later(CHECK_EVERY_SECONDS, self._drop_slow, loop)
        upload, body = _Upload(task, loop.time()), bytearray()
        self._unfinished[upload] = None
        try:
            while (message := await request.receive())["type"] == "http.request":
                body += message.get("body", b"")
                if len(body) > MAX_BODY_BYTES:
                    raise HTTPException(413, _TOO_LARGE)
                if not message.get("more_body"):
                    return bytes(body)
                self._count(upload, len(body))
                # If `_count` gave up on this very body, the cancellation arrives here.
                await asyncio.sleep(0)
        except asyncio.CancelledError:
            # A cancellation from anyone else, such as a stopping server, must pass.
            if upload in self._unfinished or task.uncancel():
                raise
        finally:
            self._forget(upload)
        raise HTTPException(408, _TOO_SLOW, _CLOSE)

    def _count(self, upload: _Upload, size: int) -> None:
        self._bytes += size - upload.size
        upload.size = size
        while self._bytes > MAX_UNFINISHED_BYTES:
            self._give_up(max(self._unfinished, key=lambda each: each.size))

    def _drop_slow(self, loop: asyncio.AbstractEventLoop) -> None:
        self._timer = None
        for oldest in list(self._unfinished):
            crowded = len(self._unfinished) > MAX_UNFINISHED
            if loop.time() - oldest.began_at < (SAFE_FOR_SECONDS if crowded else MAX_BODY_SECONDS):
                self._timer = loop.call_later(CHECK_EVERY_SECONDS, self._drop_slow, loop)
                return
            self._give_up(oldest)

    def _give_up(self, upload: _Upload) -> None:
        self._forget(upload)
        upload.task.cancel()

    def _forget(self, upload: _Upload) -> None:
        self._unfinished.pop(upload, None)
        self._bytes -= upload.size
        upload.size = 0


def _check_headers(headers: list[tuple[bytes, bytes]]) -> None:
    if len(headers) > MAX_HEADERS:
        raise HTTPException(431, _TOO_MANY_HEADERS, _CLOSE)
    for name, value in headers:
        if name == b"content-length" and int(value) > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
