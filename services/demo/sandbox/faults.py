"""The failures that a test or the demo can make a stand-in's API produce."""

import re
import threading
from dataclasses import dataclass
from typing import Literal, get_args

import httpx

FaultKind = Literal[
    "html",  # HTTP 200 with a maintenance page
    "500",
    "503",
    "429",
    "down",  # the connection fails and nothing is carried out
    "lost_answer",  # the call is carried out, then the connection fails
    "delay",  # the call is carried out at once and answered after `seconds`
    "E0001",  # Waffo only: outcome unknown
    "unsigned",  # Waffo only: the true answer without a signature
    "bad_signature",  # Waffo only: the true answer with a signature that does not fit
    "cut_off",  # Stripe only: HTTP 200 with the first half of the true answer
]
WAFFO_ONLY = frozenset({"E0001", "unsigned", "bad_signature"})
STRIPE_ONLY = frozenset({"cut_off"})
COMMON_KINDS = frozenset(get_args(FaultKind)) - WAFFO_ONLY - STRIPE_ONLY


@dataclass(eq=False)
class Fault:
    kind: FaultKind
    times: int | None
    only: str | None
    method: str | None
    seconds: float
    after: int

    def concerns(self, request: httpx.Request) -> bool:
        if self.method not in (None, request.method):
            return False
        if self.only is None:
            return True
        said = f"{request.url.path} {request.content.decode(errors='replace')}"
        return re.search(rf"(?<![\w-]){re.escape(self.only)}(?![\w-])", said) is not None


class Faults:
    def __init__(self, kinds: frozenset[str]) -> None:
        self._kinds = kinds
        self._waiting: list[Fault] = []
        self._lock = threading.Lock()

    def add(
        self,
        kind: FaultKind,
        *,
        times: int | None = None,
        only: str | None = None,
        method: str | None = None,
        seconds: float = 1.0,
        after: int = 0,
    ) -> None:
        """Fail the next `times` calls, or all until cleared; `only` is an id in path or body.

        The first `after` calls that it concerns still succeed, so that a list can break off.
        """
        if kind not in self._kinds:
            raise ValueError(f"No fault {kind!r} here; choose from {sorted(self._kinds)}")
        with self._lock:
            self._waiting.append(Fault(kind, times, only, method, seconds, after))

    def clear(self) -> None:
        with self._lock:
            self._waiting.clear()

    def take(self, request: httpx.Request) -> Fault | None:
        with self._lock:
            self._waiting = [fault for fault in self._waiting if fault.times != 0]
            fault = next((fault for fault in self._waiting if fault.concerns(request)), None)
            if fault and fault.after:
                fault.after -= 1
                return None
            if fault and fault.times is not None:
                fault.times -= 1
            return fault
