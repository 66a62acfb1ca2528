"""Filters that live in the URL, so that they survive reloading and sharing.

Streamlit's own `bind="query-params"` writes an option's label there, which changes with the
language. These write its value, under the filter's `name`, and `Link(page, name=value)` sets it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, TypeVar

import streamlit as st

from pages.widgets.language import _
from pages.widgets.visit import desk, visit
from services.domain.text import storable

T = TypeVar("T")

PAGE_SUFFIX = "_page"
_EARLIEST, _LATEST = date(2000, 1, 1), date(2100, 1, 1)


@dataclass(frozen=True)
class Period:
    """From `start` up to, but without, `end`. None is open."""

    start: datetime | None
    end: datetime | None


def bound(name: str, value: object, to_params: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and write its changes to the URL."""
    key = f"filter_{name}_{visit().language}"

    def write() -> None:
        changes = to_params(st.session_state[key])
        st.session_state[f"{key}_change"] = to_params(value), changes
        _write_to_url(name, changes)

    # A rerun that the browser asked for before it had the new URL must not undo a change.
    before, after = st.session_state.pop(f"{key}_change", (None, None))
    if before == to_params(value) != after:
        _write_to_url(name, after)
        st.rerun()
    # Any assignment overwrites what is being typed, also that of a new box's own empty text.
    if st.session_state.get(key, "") != value:
        st.session_state[key] = value
    return {"key": key, "on_change": write}


def _write_to_url(name: str, changes: dict[str, Any]) -> None:
    if not name.endswith(PAGE_SUFFIX):
        changes = changes | {p: None for p in st.query_params if p.endswith(PAGE_SUFFIX)}
    for param, new in changes.items():
        if new in (None, "", []):
            st.query_params.pop(param, None)
        else:
            st.query_params[param] = new


def _chosen(name: str, options: Mapping[T, str]) -> list[T]:
    wanted = st.query_params.get_all(name)
    by_text = {str(option): option for option in options}
    return [by_text[text] for text in dict.fromkeys(wanted) if text in by_text]


def choice_filter(label: str, name: str, options: Mapping[T, str]) -> T | None:
    """`options` maps values to labels. None means all."""
    value = next(iter(_chosen(name, options)), None)
    binding = bound(name, value, lambda new: {name: None if new is None else str(new)})
    st.selectbox(label, list(options), None, options.__getitem__, placeholder=_("All"), **binding)
    return value


def choices_filter(label: str, name: str, options: Mapping[T, str]) -> list[T]:
    """An empty list means all."""
    values = _chosen(name, options)
    binding = bound(name, values, lambda new: {name: [str(value) for value in new]})
    st.multiselect(
        label, list(options), format_func=options.__getitem__, placeholder=_("All"), **binding
    )
    return values


def view_filter(label: str, name: str, options: Mapping[T, str]) -> T:
    """Tabs, of which only the chosen one is computed. The first is the default."""
    value = next(iter(_chosen(name, options) or options))
    st.segmented_control(
        label,
        list(options),
        format_func=options.__getitem__,
        required=True,
        label_visibility="collapsed",
        **bound(name, value, lambda new: {name: str(new)}),
    )
    return value


def text_filter(label: str, name: str, *, placeholder: str | None = None) -> str:
    value = st.query_params.get(name, "").strip()
    binding = bound(name, value, lambda new: {name: new.strip()})
    st.text_input(label, placeholder=placeholder, icon=":material/search:", **binding)
    return storable(value)


def switch_filter(label: str, name: str) -> bool:
    value = st.query_params.get(name, "").lower() in {"1", "true"}
    st.toggle(label, **bound(name, value, lambda new: {name: "1" if new else None}))
    return value


def account_filter(names: Sequence[str] | None = None) -> str | None:
    """`?account=`. None means all."""
    accounts = desk().accounts if names is None else names
    return choice_filter(_("Account"), "account", {name: name for name in accounts})


def period_filter(label: str) -> Period:
    """`?from=2026-06-01&to=2026-06-30`: whole days in the configured zone, both included."""
    first, last = _day("from"), _day("to")
    if last:
        first, last = sorted([first or _EARLIEST, last])
    days = tuple(day for day in (first, last) if day)

    def to_params(new: Sequence[date]) -> dict[str, Any]:
        return dict(zip(("from", "to"), [*map(str, new), None, None], strict=False))

    binding = bound("period", days, to_params)
    st.date_input(label, [], _EARLIEST, _LATEST, format="YYYY-MM-DD", **binding)
    return Period(_midnight(first), _midnight(last and last + timedelta(days=1)))


def _day(name: str) -> date | None:
    try:
        return min(max(date.fromisoformat(st.query_params.get(name, "")), _EARLIEST), _LATEST)
    except ValueError:
        return None


def _midnight(day: date | None) -> datetime | None:
    if day is None:
        return None
    return datetime.combine(day, time(), desk().settings.timezone).astimezone(UTC)
