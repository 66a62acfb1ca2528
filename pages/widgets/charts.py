"""Plotly charts in the dashboard's tones."""

from collections.abc import Sequence
from html import escape

import plotly.graph_objects as go
import streamlit as st

from pages.widgets.tones import Status


def status_bars(status: Status, x: Sequence[object], y: Sequence[object]) -> go.Bar:
    """One status's series, told apart by pattern as well as colour."""
    pattern = {"shape": status.tone.pattern, "fillmode": "overlay", "fgcolor": "white", "size": 6}
    marker = {"color": status.tone.colour, "pattern": pattern}
    # Plotly reads some HTML in names.
    return go.Bar(x=list(x), y=list(y), name=escape(str(status), quote=False), marker=marker)


def show_chart(chart: go.Figure, *, alt: str, height: int = 260) -> None:
    """`alt` says what the chart shows, for screen readers."""
    chart.update_layout(
        barmode=chart.layout.barmode or "stack",
        margin={"l": 0, "r": 0, "t": 30, "b": 0},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
    )
    st.plotly_chart(chart, height=height, alt=alt, config={"displayModeBar": False})
