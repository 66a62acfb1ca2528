"""The base class of every stand-in: it records requests, injects faults and serves on loopback."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from services.core.serving import serve_in_thread
from services.demo.sandbox.asgi import DELAY, as_asgi
from services.demo.sandbox.faults import COMMON_KINDS, Fault, Faults

# The demo runs for days, so the oldest requests are forgotten.
REQUESTS_KEPT = 20_000
MAINTENANCE_PAGE = "<html><body><h1>Down for maintenance</h1></body></html>"


class ApiError(Exception):
    """An error that the stand-in answers in its provider's own error format."""

    def __init__(self, code: str | int, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.code, self.message, self.status = code, message, status


class StandIn(ABC):
    base_path = ""
    fault_kinds = COMMON_KINDS

    def __init__(self) -> None:
        self.faults = Faults(self.fault_kinds)
        self.requests: deque[httpx.Request] = deque(maxlen=REQUESTS_KEPT)
        self.lock = threading.RLock()

    def handle(self, request: httpx.Request) -> httpx.Response:
        """Answer one request; fits `httpx.MockTransport`."""
        request.read()
        self.requests.append(request)
        fault = self.faults.take(request)
        with self.lock:
            return self._answer_badly(request, fault) if fault else self._answer(request)

    @contextmanager
    def serve(self, port: int = 0) -> Iterator[str]:
        """Yield the URL to configure a client with."""
        with serve_in_thread(as_asgi(self.handle), port=port) as url:
            yield url + self.base_path

    @abstractmethod
    def _answer(self, request: httpx.Request) -> httpx.Response: ...

    def _answer_badly(self, request: httpx.Request, fault: Fault) -> httpx.Response:
        match fault.kind:
            case "html":
                return httpx.Response(200, html=MAINTENANCE_PAGE)
            case "429":
                return httpx.Response(429, text="Too Many Requests")
            case "500" | "503":
                return httpx.Response(int(fault.kind), html=MAINTENANCE_PAGE)
            case "down":
                raise httpx.ConnectError("The sandbox is down", request=request)
        answer = self._answer(request)
        patience = request.extensions.get("timeout", {}).get("read")
        if fault.kind == "lost_answer" or (patience is not None and fault.seconds >= patience):
            raise httpx.ReadTimeout("The sandbox did not answer", request=request)
        answer.extensions[DELAY] = fault.seconds
        return answer
