"""Starts the dashboard. A configuration error stops it with a message and no traceback."""

import logging
import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any

import streamlit as st

from services.core.access.network import check_listening_address
from services.core.access.people import drop_overruled_roles
from services.core.config import is_configured, load_settings
from services.core.config.dashboard import DashboardSettings
from services.domain.errors import PaydeskError
from services.runtime import dashboard_runtime


@contextmanager
def _stopping_plainly() -> Iterator[None]:
    try:
        yield
    except PaydeskError as error:
        print(error, file=sys.stderr, flush=True)
        # Starlette prints a traceback even for SystemExit, so the process ends directly. Nothing
        # needs closing at this point.
        os._exit(2)


def dashboard_settings() -> DashboardSettings:
    with _stopping_plainly():
        return load_settings().dashboard if is_configured() else DashboardSettings()


def sign_in_secrets(settings: DashboardSettings) -> dict[str, Any]:
    """Returns the OIDC settings that `st.login` would otherwise read from secrets.toml."""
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
    logging.getLogger("streamlit.error_util").addFilter(_is_not_a_page_failure)
    with ExitStack() as stack:
        with _stopping_plainly():
            _check_address(dashboard_settings())
            runtime = stack.enter_context(dashboard_runtime())
            if runtime.desk.settings.dashboard.has_sign_in:
                drop_overruled_roles(runtime.desk)
        yield {"runtime": runtime}


def _is_not_a_page_failure(record: logging.LogRecord) -> bool:
    """Drops Streamlit's traceback for a failed page. `show_failure` logs the unexpected ones."""
    return record.msg != "Uncaught app execution"


def _check_address(settings: DashboardSettings) -> None:
    """Refuses to start on an address that the sign-in settings do not protect.

    This cannot run at import: Streamlit finds .streamlit/ only once `st.App` exists.
    """
    address = st.get_option("server.address") or "0.0.0.0"
    port = st.get_option("server.port")
    # Other ASGI servers ignore these options, so the gate also checks each connection.
    check_listening_address(settings, address)
    # `streamlit run` binds its socket before it imports the app, so it is too late to apply the
    # configured host and port. All that can be done is to say so.
    wanted = settings.model_dump(include={"host", "port"}, exclude_unset=True)
    if not wanted.items() <= {"host": address, "port": port}.items():
        print("To listen at [dashboard] host and port, run `paydesk dashboard`.", file=sys.stderr)
