"""Running one page without a browser.

app = open_page("audit", desk, action="export")
assert "alice" in text_of(app)
assert table_of(app)[0]["Who"] == "alice"
"""

import json
import re
from functools import cache
from types import SimpleNamespace

import streamlit as st
from streamlit.components.v2 import manifest_scanner
from streamlit.testing.v1 import AppTest

from pages.frame.screens import SCREENS
from pages.widgets.errors import showing_errors
from pages.widgets.links import offer_pages
from pages.widgets.visit import Visit, set_visit
from services.domain.actors import Actor, Proof, Role

ADMIN = Actor("Test Admin", Role.ADMIN, Proof.SIGNED_IN)

# For each AppTest, Streamlit would search every installed package for components again.
manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)


def open_page(page, desk, actor=ADMIN, /, *, demo=None, language="en", **params):
    """`page` is a name from pages/frame/screens.py, or a function that draws one.

    The other keywords are the URL's parameters. A PaydeskError shows in `app.error`.
    """
    app = AppTest.from_string("from tests.pages.harness import draw\ndraw()", default_timeout=30)
    app.session_state["under_test"] = page, SimpleNamespace(desk=desk, demo=demo), language, actor
    app.query_params.update(params)
    app.run()
    assert not app.exception, "\n".join([app.exception[0].message, *app.exception[0].stack_trace])
    return app


def draw():
    page, runtime, language, actor = st.session_state["under_test"]
    if "visit" not in st.session_state:
        set_visit(Visit(runtime, language, actor))
    screens = {screen.name: screen for screen in SCREENS}
    pages = {
        name: st.Page(screen.file, url_path=name, default=name == page)
        for name, screen in screens.items()
    }
    extra = [st.Page(page, url_path="under-test", default=True)] if callable(page) else []
    current = st.navigation([*pages.values(), *extra])
    offer_pages({n: p for n, p in pages.items() if actor.may(screens[n].least_role)}, current)
    with showing_errors():
        current.run()


def table_of(app, index=0):
    """The rows of the page's table, as dicts from column label to the text shown."""
    table = app.dataframe[index]
    labels = {
        name: spec.get("label", name) for name, spec in json.loads(table.proto.columns).items()
    }
    return table.value.rename(columns=labels).to_dict("records")


def text_of(app):
    """What the page says, tables included, without Markdown's escapes."""
    kinds = ("title", "header", "subheader", "markdown", "caption", "text", "code")
    alerts = ("info", "success", "warning", "error")
    parts = [element.value for kind in kinds + alerts for element in getattr(app, kind)]
    parts += [f"{metric.label} {metric.value}" for metric in app.metric]
    parts += [table.value.to_csv(sep="\t") for table in [*app.dataframe, *app.table]]
    return re.sub(r"\\(\W|_)", r"\1", "\n".join(parts)).replace("\u2060", "")
