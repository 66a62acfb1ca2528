"""Plotly charts in the dashboard's status colours."""

from collections.abc import Sequence
from html import escape

import plotly.graph_objects as go
import streamlit as st

from pages.widgets.tones import Status


def status_bars(status: Status, x: Sequence[object], y: Sequence[object]) -> go.Bar:
    """Returns the bars of one status. They have a pattern too, for colour-blind readers."""
    pattern = {"shape": status.tone.pattern, "fillmode": "overlay", "fgcolor": "white", "size": 6}
    marker = {"color": status.tone.colour, "pattern": pattern}
    # The name is escaped because Plotly renders some HTML in it.
    return go.Bar(x=list(x), y=list(y), name=escape(str(status), quote=False), marker=marker)


def show_chart(chart: go.Figure, *, alt: str, height: int = 260) -> None:
    """`alt` says what the chart shows, for screen readers."""
    chart.update_layout(
        barmode=chart.layout.barmode or "stack",
        margin={"l": 0, "r": 0, "t": 30, "b": 0},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
    )
    st.plotly_chart(chart, height=height, alt=alt, config={"displayModeBar": False})
