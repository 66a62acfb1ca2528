"""deploy/sign-in.Caddyfile in a real Caddy, before a server that echoes the headers it gets."""

import subprocess

import httpx
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from services.core.serving import serve_in_thread
from tests.faults.caddy import DEPLOY, caddy, running, server_in


def test_only_a_password_names_the_person(tmp_path):
    hashed = subprocess.check_output(caddy("hash-password", "--plaintext", "fictional"), text=True)
    (tmp_path / "users").write_text(f"aiko {hashed}")
    echo = Starlette(routes=[Route("/", lambda request: JSONResponse(request.headers.items()))])
    with serve_in_thread(echo) as dashboard:
        text = (DEPLOY / "sign-in.Caddyfile").read_text()
        assert "127.0.0.1:8501" in text
        # Debian's Caddy knows only the directive's older name, which later versions still accept.
        text = text.replace("127.0.0.1:8501", dashboard).replace("basic_auth", "basicauth")
        (tmp_path / "Caddyfile").write_text(text)
        server = server_in(tmp_path / "Caddyfile", USERS_FILE=str(tmp_path / "users"))
        with (
            running(tmp_path, server) as port,
            httpx.Client(
                headers={"X-Paydesk-User": "admin"}, trust_env=False, timeout=60
            ) as client,
        ):
            url = f"http://127.0.0.1:{port}"
            assert client.get(url).status_code == 401
            assert client.get(url, auth=("aiko", "wrong")).status_code == 401
            passed_on = client.get(url, auth=("aiko", "fictional")).json()
    assert [value for name, value in passed_on if name == "x-paydesk-user"] == ["aiko"]
    assert "authorization" not in dict(passed_on)
