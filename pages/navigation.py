"""Every page of the dashboard, and the frame around them."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from pages.trace.search_box import search_for
from pages.widgets import health_banner
from pages.widgets.address import follow_address
from pages.widgets.language import N_, _
from pages.widgets.links import offer_pages
from pages.widgets.messages import showing_errors
from pages.widgets.sidebar import show_language_choice, show_person
from pages.widgets.sign_in import begin_visit, watch_sign_in
from pages.widgets.visit import Runtime, actor
from services.domain.actors import Role

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Screen:
    """`name` is both the URL path and the folder of its script, pages/<name>/page.py."""

    name: str
    title: str
    icon: str
    section: str = ""
    least_role: Role = Role.VIEWER
    hidden: bool = False
    demo_only: bool = False

    @property
    def file(self) -> Path:
        return FOLDER / self.name / "page.py"


_NOTIFICATIONS, _MONEY, _SYSTEM = N_("Notifications"), N_("Money"), N_("System")

SCREENS = (
    Screen("overview", N_("Overview"), "home"),
    Screen("exceptions", N_("Exceptions"), "assignment_late"),
    Screen("trace", N_("Trace"), "timeline"),
    Screen("demo", N_("Demo"), "science", demo_only=True),
    Screen("deliveries", N_("Deliveries"), "move_to_inbox", _NOTIFICATIONS),
    Screen("recovery", N_("Recovery"), "healing", _NOTIFICATIONS),
    Screen("onward", N_("Onward deliveries"), "outbox", _NOTIFICATIONS),
    Screen("warnings", N_("Liquidation warnings"), "warning", _NOTIFICATIONS),
    Screen("reconciliation", N_("Reconciliation"), "balance", _MONEY),
    Screen("bridge", N_("Month close"), "event_available", _MONEY),
    Screen("chargebacks", N_("Chargebacks"), "gavel", _MONEY),
    Screen("subscriptions", N_("Subscriptions"), "autorenew", _MONEY),
    Screen("imports", N_("Imports"), "upload_file", _SYSTEM, Role.SUPPORT),
    Screen("audit", N_("Audit"), "verified_user", _SYSTEM, Role.FINANCE),
    Screen("people", N_("People"), "group", _SYSTEM, Role.ADMIN),
    Screen("status", N_("Status"), "monitor_heart", _SYSTEM),
)


def show_dashboard(runtime: Runtime) -> None:
    st.set_page_config(page_icon=":material/payments:", layout="wide", initial_sidebar_state=232)
    st.html(FOLDER / "style.css")
    if not begin_visit(runtime):
        # This takes the menu from someone who has just lost access, and runs no page.
        st.navigation([st.Page(s.file, url_path=s.name) for s in SCREENS], position="hidden")
        return
    screen, page = _navigate(runtime)
    follow_address(screen.name)
    st.set_page_config(page_title=f"{page.title} · paydesk")
    with st.sidebar:
        _show_search()
        show_person()
        show_language_choice()
        watch_sign_in(actor())
    # One container, so that a banner that comes or goes moves nothing on the page.
    with st.container():
        if runtime.demo:
            st.badge(_("Demo: all data is fictional"), icon=":material/science:", color="violet")
        health_banner.show()
        st.title(page.title, anchor=False)
    # After an uncaught refusal, the last page's fragments would live on and draw over it.
    with showing_errors():
        actor().require(screen.least_role)
        page.run()


def _navigate(runtime: Runtime) -> tuple[Screen, st.Page]:
    screens = [screen for screen in SCREENS if runtime.demo or not screen.demo_only]
    pages = {screen: _page(screen, default=screen is screens[0]) for screen in screens}
    sections: dict[str, list[st.Page]] = {}
    for screen, page in pages.items():
        sections.setdefault(screen.section and _(screen.section), []).append(page)
    current = st.navigation(sections, expanded=True)
    offer_pages({s.name: page for s, page in pages.items() if actor().may(s.least_role)}, current)
    return next(s for s, page in pages.items() if page.url_path == current.url_path), current


def _page(screen: Screen, *, default: bool) -> st.Page:
    listed = actor().may(screen.least_role) and not screen.hidden
    return st.Page(
        screen.file,
        title=_(screen.title),
        icon=f":material/{screen.icon}:",
        url_path=screen.name,
        default=default,
        visibility="visible" if listed else "hidden",
    )


def _show_search() -> None:
    def search() -> None:
        reference = st.session_state["sidebar_search"].strip()
        st.session_state["sidebar_search"] = ""
        if reference:
            search_for(reference)

    st.text_input(
        _("Search"),
        key="sidebar_search",
        placeholder=_("Find any id"),
        icon=":material/search:",
        label_visibility="collapsed",
        max_chars=300,
        on_change=search,
    )
