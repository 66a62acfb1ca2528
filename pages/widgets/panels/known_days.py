"""Says how far the statements reach, for accounts of which nothing else is known."""

from collections.abc import Sequence

import streamlit as st

from pages.widgets.language import _, markdown
from pages.widgets.links import Link, link
from pages.widgets.visit import desk
from services.state.coverage.statements import KnownDays


def show_known_days(accounts: Sequence[KnownDays]) -> None:
    if not accounts:
        return
    lines = [markdown(known.describe(desk().settings.timezone)) for known in accounts]
    is_overdue = any(known.is_overdue(desk().clock()) for known in accounts)
    with st.container(horizontal=True, vertical_alignment="center"):
        (st.warning if is_overdue else st.info)("  \n".join(lines), icon=":material/receipt_long:")
        imports = Link("imports", kind="statement", account=accounts[0].account)
        link(_("Import a statement"), imports)
