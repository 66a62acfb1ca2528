"""Identifies the person before any screen runs, and shows the sign-in form to anyone else."""

from contextlib import suppress

import streamlit as st

from pages.widgets.downloads import withdraw_offers
from pages.widgets.errors import show_failure
from pages.widgets.language import LANGUAGE_COOKIE, LANGUAGES, _, markdown
from pages.widgets.visit import Runtime, Visit, desk, set_visit
from services.core.access.people import actor_named, names_with_role
from services.core.access.sign_ins import (
    SignedIn,
    SignedOut,
    named_by_claims,
    named_by_proxy,
    sign_out,
)
from services.core.config.dashboard import DashboardSettings
from services.domain.actors import Actor, Forbidden, Proof, Role
from services.domain.errors import StoreUnavailable

# The demo's visitor switches between these people to try roles and approvals.
FICTIONAL_PEOPLE = {
    "Demo Admin": Role.ADMIN,
    "Demo Finance": Role.FINANCE,
    "Demo Support": Role.SUPPORT,
    "Demo Viewer": Role.VIEWER,
}
WATCH_SECONDS = 5

# A sign-in proxy checks a page's WebSocket only when it opens. To notice a later sign-out, the
# page polls through the proxy and reloads once it is refused.
_ASK_THE_PROXY = f"""<script>
window.askingTheProxy ??= setInterval(async () => {{
  const answer = await fetch("./_stcore/host-config", {{redirect: "manual", cache: "no-store"}});
  if (answer.type === "opaqueredirect" || [401, 403].includes(answer.status)) location.reload();
}}, {WATCH_SECONDS * 1000});
</script>"""


def begin_visit(runtime: Runtime) -> bool:
    """Sets up `visit()` for this run. Returns False if it drew the sign-in form instead."""
    earlier: Visit | None = st.session_state.get("visit")
    visit = Visit(runtime, _language(runtime.desk.settings.dashboard))
    set_visit(visit)
    try:
        visit.actor = _identify(runtime)
    except Forbidden as refusal:
        _show_sign_in(refusal)
    if earlier and earlier.actor and visit.actor != earlier.actor:
        withdraw_offers()
    return visit.actor is not None


def watch_sign_in(actor: Actor) -> None:
    """Clears or redraws an idle tab once its person has signed out or has another role."""

    @st.fragment(run_every=WATCH_SECONDS)
    def watch(signed_in: SignedIn) -> None:
        with suppress(StoreUnavailable):
            if signed_in.is_outdated():
                st.rerun()

    if isinstance(actor, SignedIn):
        watch(actor)
    if desk().settings.dashboard.proxy:
        st.html(_ASK_THE_PROXY, unsafe_allow_javascript=True)


def sign_out_everywhere() -> None:
    if oidc := desk().settings.dashboard.oidc:
        # If the claims identify nobody, paydesk has no sign-in to end. Streamlit's own cookie is
        # still cleared below.
        with suppress(Forbidden):
            sign_out(desk(), oidc, st.user.to_dict())
    st.logout()


def _identify(runtime: Runtime) -> Actor:
    settings = runtime.desk.settings.dashboard
    if runtime.demo:
        settings.users = FICTIONAL_PEOPLE
        if st.session_state.get("fictional_person") not in names_with_role(desk()):
            st.session_state["fictional_person"] = names_with_role(desk(), Role.ADMIN)[0]
        return actor_named(desk(), st.session_state["fictional_person"])
    if settings.proxy:
        # The header can be trusted, because the gate admits only requests from the proxy.
        return named_by_proxy(desk(), st.context.headers.get(settings.proxy.user_header, ""))
    if not settings.oidc:
        return Actor(st.session_state.get("declared_name", ""), Role.ADMIN, Proof.SELF_DECLARED)
    if not st.user.is_logged_in:
        raise SignedOut("Sign in with your work account.")
    return named_by_claims(desk(), settings.oidc, st.user.to_dict())


def _language(settings: DashboardSettings) -> str:
    browser = (st.context.locale or "").partition("-")[0]
    chosen = st.session_state.get("chosen_language") or st.context.cookies.get(LANGUAGE_COOKIE)
    wanted = chosen or settings.language or browser
    return wanted if wanted in LANGUAGES else "en"


def _show_sign_in(refusal: Forbidden) -> None:
    st.set_page_config(page_title="paydesk")
    with st.container(horizontal_alignment="center"), st.container(border=True, width=360):
        st.title("paydesk", anchor=False)
        if isinstance(refusal, SignedOut):
            st.markdown(markdown(refusal.message))
            st.button(_("Sign in"), on_click=st.login, type="primary", width="stretch")
            return
        show_failure(refusal)
        if desk().settings.dashboard.oidc:
            st.button(_("Sign out"), on_click=sign_out_everywhere, width="stretch")
