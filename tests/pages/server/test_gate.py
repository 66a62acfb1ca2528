"""The gate, called as ASGI: no socket is opened."""

import asyncio

import pytest
from starlette.responses import PlainTextResponse

from pages.server.gate import Gate
from services.core.config.dashboard import DashboardSettings

TEAM = {"url": "https://desk.example.com", "users": {"Kim@example.com": "support"}}
ALONE = DashboardSettings()
PROXY = DashboardSettings(**TEAM, proxy={"user_header": "X-User", "addresses": ["192.0.2.0/28"]})
LOCAL_PROXY = DashboardSettings(**TEAM, proxy={"user_header": "X-User", "addresses": ["127.0.0.1"]})
OIDC = DashboardSettings(
    **TEAM,
    oidc={
        "issuer": "https://id.example.com",
        "client_id": "a",
        "client_secret": "b",
        "cookie_secret": "c" * 32,
    },
)
KIM = [("x-user", "kim@example.com")]


@pytest.fixture(params=["http", "websocket"])
def passes(request, desk):
    def call(settings, path="/", host="localhost:8501", ends=("127.0.0.1",) * 2, headers=()):
        reached = []

        async def inner(scope, receive, send):
            reached.append(scope)
            await PlainTextResponse("")(scope, receive, send)

        async def send(message):
            pass

        scope = {
            "type": request.param,
            "path": path,
            "headers": [(k.encode(), v.encode()) for k, v in [("host", host), *headers]],
            "server": (ends[0], 8501),
            "client": (ends[1], 50000),
        }
        desk.settings.dashboard = settings
        asyncio.run(Gate(inner, settings, lambda: desk)(scope, None, send))
        return bool(reached)

    return call


def test_without_sign_in_only_loopback_is_answered(passes):
    assert passes(ALONE)
    assert passes(ALONE, host="[::1]:8501", ends=("::1", "::1"))
    assert not passes(ALONE, ends=("192.0.2.1", "192.0.2.9"))
    assert not passes(ALONE, ends=("192.0.2.1", "127.0.0.1"))
    assert not passes(ALONE, ends=("127.0.0.1", "192.0.2.9"))


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example:8501", ""])
def test_another_host_name_is_refused(passes, host):
    assert passes(OIDC, host="DESK.example.com")
    assert not passes(OIDC, host=host)
    assert not passes(ALONE, host=host)


def test_the_user_header_counts_only_from_the_proxy(passes):
    assert passes(PROXY, ends=("192.0.2.100", "192.0.2.5"), headers=KIM)
    assert not passes(PROXY, ends=("192.0.2.100", "192.0.2.99"), headers=KIM)
    assert not passes(PROXY, headers=KIM)


def test_a_proxy_on_this_machine_may_forward_the_browsers_address(passes):
    assert passes(LOCAL_PROXY, ends=("127.0.0.1", "192.0.2.99"), headers=KIM)
    assert not passes(LOCAL_PROXY, ends=("192.0.2.100", "192.0.2.99"), headers=KIM)


@pytest.mark.parametrize("headers", [[], [("x-user", "stranger")], KIM * 2])
def test_the_proxy_must_name_one_listed_person(passes, headers):
    assert not passes(LOCAL_PROXY, headers=headers)


@pytest.mark.parametrize(
    "path", ["/exports/a", "/media/a.csv", "/_stcore/upload_file/a/b", "/_stcore/metrics"]
)
def test_downloads_and_uploads_need_sign_in(passes, path):
    assert passes(ALONE, path)
    assert not passes(OIDC, path)
    assert not passes(OIDC, path, headers=[("cookie", "_streamlit_user=unsigned")])


def test_the_agent_api_is_never_served(passes):
    assert not passes(ALONE, "/_stcore/agent/mcp")
