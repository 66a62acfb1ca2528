from datetime import UTC, datetime

import httpx
import pytest
from waffo import Waffo
from waffo.net.http_response import HttpResponse
from waffo.types.config import Environment, WaffoConfig

from services.demo.sandbox import WaffoSandbox
from services.domain.clock import ManualClock


class LoopbackTransport:
    """Turns the SDK's calls towards the sandbox, and refuses any other address."""

    def __init__(self, api_url):
        assert httpx.URL(api_url).host == "127.0.0.1"
        self.api_url = api_url

    def send(self, request):
        before, _, path = request.url.partition(Environment.SANDBOX.base_url)
        if before:
            raise AssertionError(f"The SDK may not call {request.url}")
        answer = httpx.post(
            self.api_url + path,
            headers=request.headers,
            content=request.body,
            trust_env=False,
        )
        return HttpResponse(answer.status_code, dict(answer.headers), answer.text)


@pytest.fixture
def clock():
    return ManualClock(datetime(2026, 3, 2, 9, tzinfo=UTC))


@pytest.fixture
def waffo(clock):
    return WaffoSandbox(clock)


@pytest.fixture
def sdk(waffo):
    with waffo.serve() as api_url:
        yield Waffo(
            WaffoConfig(
                api_key=waffo.api_key,
                private_key=waffo.merchant_private_key,
                waffo_public_key=waffo.public_key,
                environment=Environment.SANDBOX,
                merchant_id=waffo.merchant_id,
                http_transport=LoopbackTransport(api_url),
            )
        )
