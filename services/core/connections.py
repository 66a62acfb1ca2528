"""Limits on HTTP connections. uvicorn has none for a request's headers, time or memory."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 * 2**10
MAX_HEADERS = 200
MAX_PIPELINED = 16
# From a connection's start, or its last answer, to its next answer.
MAX_EXCHANGE_SECONDS = 20
# Under the 1,024 files that a process may usually have open.
MAX_CONNECTIONS = 900
# A burst of new connections must not push each other out before they are read.
SAFE_FOR_SECONDS = 1
MAX_HELD_BYTES = 64 * 2**20
# In the ASGI scope of a request that has arrived in full.
BODY_ARRIVED = "paydesk.body_arrived"


class Crowd:
    """One server's connections. When room runs out the slowest or largest goes, not the newest."""

    def __init__(self) -> None:
        # When each began its current exchange, oldest first.
        self.since: dict[LimitedConnection, float] = {}
        self.held = 0

    def make_room(self, now: float) -> None:
        while len(self.since) > MAX_CONNECTIONS:
            oldest, since = next(iter(self.since.items()))
            if now - since < SAFE_FOR_SECONDS:
                return
            oldest.drop()

    def free_memory(self) -> None:
        while self.held > MAX_HELD_BYTES:
            max(self.since, key=lambda connection: connection.held).drop()


class LimitedConnection(HttpToolsProtocol):
    def __init__(self, crowd: Crowd, **options: Any) -> None:
        super().__init__(**options)
        self._crowd = crowd
        # Bytes of the request that is not answered yet.
        self.held = 0
        # Bytes since the last piece of a body: headers, or trailers.
        self._head = 0
        self._discarding = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._crowd.since[self] = now = self.loop.time()
        self._timer = self.loop.call_later(MAX_EXCHANGE_SECONDS, self._check_time)
        self._crowd.make_room(now)

    def data_received(self, data: bytes) -> None:
        self._head += len(data)
        super().data_received(data)
        if (
            self._head > MAX_HEAD_BYTES
            or len(self.headers or ()) > MAX_HEADERS
            or len(self.pipeline) > MAX_PIPELINED
        ):
            self.drop()
        elif not self._discarding:
            self.held += len(data)
            self._crowd.held += len(data)
            self._crowd.free_memory()

    def on_body(self, body: bytes) -> None:
        self._head = 0
        # The rest of a refused body is read and thrown away, so that its sender sees the answer.
        self._discarding = self.cycle.response_complete
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head, self._discarding = 0, False
        self.scope[BODY_ARRIVED] = True  # type: ignore[literal-required]
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self._leave():
            self._crowd.since[self] = self.loop.time()
        if not self.pipeline:
            self.cycle.body.clear()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._leave()
        self._timer.cancel()
        super().connection_lost(exc)

    def drop(self) -> None:
        self._leave()
        self.pipeline.clear()
        self.transport.abort()

    def _leave(self) -> bool:
        self._crowd.held -= self.held
        self.held = 0
        return self._crowd.since.pop(self, None) is not None

    def _check_time(self) -> None:
        left = self._crowd.since.get(self, 0) + MAX_EXCHANGE_SECONDS - self.loop.time()
        if left > 0:
            self._timer = self.loop.call_later(left, self._check_time)
        else:
            self.drop()
