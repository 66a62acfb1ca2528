"""Starting the dashboard. Bad configuration stops it with the cause and no traceback."""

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
        # Starlette would print a traceback even for SystemExit. Nothing is open by now.
        os._exit(2)


def dashboard_settings() -> DashboardSettings:
    with _stopping_plainly():
        return load_settings().dashboard if is_configured() else DashboardSettings()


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
    logging.getLogger("streamlit.error_util").addFilter(_is_not_a_page_failure)
    with ExitStack() as stack:
        with _stopping_plainly():
            _check_address(dashboard_settings())
            runtime = stack.enter_context(dashboard_runtime())
            if runtime.desk.settings.dashboard.has_sign_in:
                drop_overruled_roles(runtime.desk)
        yield {"runtime": runtime}


def _is_not_a_page_failure(record: logging.LogRecord) -> bool:
    """Streamlit logs a traceback even for a refusal. `show_failure` logs the real failures."""
    return record.msg != "Uncaught app execution"


def _check_address(settings: DashboardSettings) -> None:
    """Streamlit's options may be read only now: before `st.App` it cannot find .streamlit/."""
    address = st.get_option("server.address") or "0.0.0.0"
    port = st.get_option("server.port")
    # Other servers ignore these options, so the gate checks each connection too.
    check_listening_address(settings, address)
    # `streamlit run` takes its socket before it imports the app.
    wanted = settings.model_dump(include={"host", "port"}, exclude_unset=True)
    if not wanted.items() <= {"host": address, "port": port}.items():
        print("To listen at [dashboard] host and port, run `paydesk dashboard`.", file=sys.stderr)
