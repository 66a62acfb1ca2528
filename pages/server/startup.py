"""Starting the dashboard. Bad configuration stops it with the cause and no traceback."""

import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any

import streamlit as st
from services.runtime import dashboard_runtime

from services.access.network import check_listening_address
from services.config import is_configured, load_settings
from services.config.dashboard import DashboardSettings
from services.domain.errors import PaydeskError


@contextmanager
def _stopping_plainly() -> Iterator[None]:
    try:
        yield
    except PaydeskError as error:
        print(error, file=sys.stderr, flush=True)
        # Starlette would print a traceback even for SystemExit. Nothing is open by now.
        os._exit(2)


def dashboard_settings() -> DashboardSettings:
    with _stopping_plainly():
        settings = load_settings().dashboard if is_configured() else DashboardSettings()
        # Other servers ignore this option, so the gate checks each connection too.
        if (address := st.get_option("server.address")) is not None:
            check_listening_address(settings, address or "0.0.0.0")
    return settings


def sign_in_secrets(settings: DashboardSettings) -> dict[str, Any]:
    """What `st.login` otherwise reads from secrets.toml."""
    if not settings.oidc:
        return {}
    return {
        "auth": {
            "redirect_uri": f"{settings.url}/oauth2callback",
            "server_metadata_url": f"{settings.oidc.issuer}/.well-known/openid-configuration",
            "client_id": settings.oidc.client_id,
            "client_secret": settings.oidc.client_secret.get_secret_value(),
            "cookie_secret": settings.oidc.cookie_secret.get_secret_value(),
        }
    }


@asynccontextmanager
async def lifespan(_app: st.App) -> AsyncIterator[dict[str, Any]]:
    with ExitStack() as stack:
        with _stopping_plainly():
            runtime = stack.enter_context(dashboard_runtime())
        yield {"runtime": runtime}
