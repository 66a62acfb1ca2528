"""A stand-in for the shop's own handler, which receives relayed notifications and events."""

import httpx

from services.demo.sandbox.asgi import Handler
from services.demo.sandbox.stand_in import StandIn


class ShopEndpoint(StandIn):
    """`answer` is an HTTP status, a response or a handler, and may be changed at any time."""

    def __init__(self, answer: int | httpx.Response | Handler = 200) -> None:
        super().__init__()
        self.answer = answer
        # Unlike `requests`, this leaves out the requests that a fault kept from the handler.
        self.received: list[httpx.Request] = []

    def _answer(self, request: httpx.Request) -> httpx.Response:
        if request.method != "POST":
            return httpx.Response(405)
        self.received.append(request)
        answer = self.answer
        if isinstance(answer, int):
            return httpx.Response(answer)
        if isinstance(answer, httpx.Response):
            return httpx.Response(
                answer.status_code, headers=answer.headers, content=answer.content
            )
        return answer(request)
