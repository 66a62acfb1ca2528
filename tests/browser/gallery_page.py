"""Every widget, over rows that a test writes to rows.txt while the page is open."""

from decimal import Decimal
from pathlib import Path

import plotly.graph_objects as go
import streamlit as st

from pages import widgets as w
from services.domain.errors import InputError
from services.domain.money import Money
from services.domain.text import msg


def read_rows():
    return Path("rows.txt").read_text().splitlines()


def fetch(page):
    rows = [row for row in read_rows() if text in row]
    return rows[(page.number - 1) * page.size :][: page.size] if page else rows


w.watch_for_new_data(read_rows, seconds=0.5)
if st.query_params.get("fail") == "known":
    raise InputError("No such thing: {name}", name="**bold**")
if st.query_params.get("fail") == "unknown":
    raise RuntimeError("a secret detail")
if "as_text" in st.query_params:
    with st.container(key="outside"):
        for row in read_rows():
            st.markdown(w.plain(row))
            st.caption(w.markdown(msg("{text}", text=row)))
            st.button(w.plain(row))
    st.stop()

for column, tone in zip(st.columns(5), w.Tone, strict=True):
    with column:
        w.figure(tone.name.title(), 1234, w.here(tone=tone.name), tone=tone)
with st.container(horizontal=True):
    tone = w.choice_filter("Tone", "tone", {tone.name: tone.name.title() for tone in w.Tone})
    text = w.text_filter("Id", "text", may_share=bool)
    w.account_filter()
    period = w.period_filter("Dates")
selected = w.paged_table(
    "things",
    [
        w.Column("Id", str),
        w.Column("State", lambda row: w.Status("Word", list(w.Tone)[len(row) % 5])),
        w.Column("Amount", lambda row: Money(Decimal("1234.5"), "USD")),
        w.Column("When", lambda row: w.desk().clock().replace(2026, 6, 10, 2, 0, 0)),
    ],
    fetch,
    len(fetch(None)),
    empty="Nothing here.",
    opens=lambda row: w.here(opened=row),
    select_by=str,
)
st.text(f"tone={tone} selected={selected} opened={st.query_params.get('opened')}")
with st.form("act"):
    w.ask_name("act")
    st.text_input("Reason")
    if st.form_submit_button("Act"):
        st.text(f"{w.actor().name} acted on {selected}")
st.markdown(" ".join(w.badge(w.Status(tone.name, tone)) for tone in w.Tone))
w.facts({"Long id": "0123456789" * 20})
bars = [w.status_bars(w.Status(tone.name, tone), [1, 2, 3], [3, 1, 2]) for tone in w.Tone]
w.show_chart(go.Figure(bars), alt="Every tone")
