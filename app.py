"""The dashboard: `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware
from starlette.responses import RedirectResponse
from starlette.routing import Route

from pages.frame.layout import show_dashboard
from pages.server.deep_links import KeepDeepLink
from pages.server.exports import exports_route
from pages.server.gate import Gate
from pages.server.startup import dashboard_settings, lifespan, sign_in_secrets
from pages.widgets.errors import show_failure
from pages.widgets.visit import Runtime
from services.core.desk import Desk


def main() -> None:
    show_dashboard(app.state["runtime"])


def running_desk() -> Desk:
    runtime: Runtime = app.state["runtime"]
    return runtime.desk


settings = dashboard_settings()
# Streamlit gets a function, not a script's path. Given a path, it would also serve each file
# directly under pages/ as a page of its own, without running the sign-in.
app = st.App(
    main,
    lifespan=lifespan,
    secrets=sign_in_secrets(settings),
    middleware=[
        Middleware(Gate, settings=settings, desk=running_desk),
        Middleware(KeepDeepLink, settings=settings),
    ],
    # Streamlit serves its default page only at "/", so links to /overview need a redirect.
    routes=[Route("/overview", RedirectResponse("./")), exports_route],
    on_script_error=show_failure,
)
