"""The real frame around one page that uses every widget. `streamlit run` takes it like app.py."""

from pathlib import Path

import streamlit as st

from pages.frame import layout
from pages.frame.screens import Screen
from pages.server.exports import exports_route
from pages.server.startup import lifespan
from pages.widgets.errors import show_failure


class GalleryScreen(Screen):
    file = Path(__file__).with_name("gallery_page.py")


def main():
    layout.show_dashboard(app.state["runtime"])


layout.SCREENS = (
    GalleryScreen("gallery", "Gallery", "widgets"),
    GalleryScreen("trace", "Trace", "timeline"),
)
app = st.App(main, lifespan=lifespan, routes=[exports_route], on_script_error=show_failure)
