"""Every kind of request to a provider's API is encoded, paced and retried alike."""

from unittest.mock import Mock, call

import httpx
import pytest

from services.domain.clock import system_clock
from services.providers.api import Api, Outage, retrying

URL, KEY = "https://provider.test/v1/events", {"Authorization": "Bearer key"}
FIELDS = [("types[]", "a.b"), ("types[]", "c&d é"), ("limit", 100)]
ENCODED = b"types%5B%5D=a.b&types%5B%5D=c%26d+%C3%A9&limit=100"


def api_answering(*responses):
    received, answers = [], iter(responses)

    def answer(request):
        received.append(request)
        return next(answers)

    client = httpx.Client(transport=httpx.MockTransport(answer))
    return Api(client, Mock(), system_clock), received


def test_get_sends_its_parameters_in_the_query():
    api, received = api_answering(httpx.Response(200, content=b"ok"))
    assert api.get(URL, FIELDS, KEY).body == b"ok"
    (request,) = received
    assert (request.method, request.url.query, request.content) == ("GET", ENCODED, b"")
    assert request.headers["authorization"] == "Bearer key"


def test_a_form_is_sent_in_the_body():
    api, received = api_answering(httpx.Response(200))
    api.post_form(URL, FIELDS, KEY)
    (request,) = received
    assert (request.method, request.url.query, request.content) == ("POST", b"", ENCODED)
    assert request.headers["content-type"] == "application/x-www-form-urlencoded"
    assert request.headers["authorization"] == "Bearer key"


@pytest.mark.parametrize("method", [Api.get, Api.post_form])
def test_throttling_pauses_the_account_and_each_try_waits_its_turn(method):
    throttled = httpx.Response(429, headers={"Retry-After": "7"})
    api, _ = api_answering(throttled, httpx.Response(200), throttled)
    assert retrying(lambda: method(api, URL, FIELDS)).status == 200
    assert api.pacer.mock_calls == [call.wait(), call.pause(7), call.wait()]
    with pytest.raises(Outage, match="429"):
        method(api, URL, FIELDS)
