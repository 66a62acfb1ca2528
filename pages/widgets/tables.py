"""The table of every page: paged in SQL, exportable, with rows to open or select."""

from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from math import ceil
from typing import Any, TypeVar

import streamlit as st

from pages.widgets.columns import Column, as_sheet, styled_frame
from pages.widgets.downloads import export_menu
from pages.widgets.filters import PAGE_SUFFIX, bound
from pages.widgets.formats import Value
from pages.widgets.language import _
from pages.widgets.links import Link, go
from pages.widgets.selection import selection_of
from services.domain.money import Money
from services.store.rows import Page

T = TypeVar("T")


def paged_table(
    key: str,
    columns: Sequence[Column[T]],
    fetch: Callable[[Page | None], Sequence[T]],
    total: int,
    *,
    empty: str,
    opens: Callable[[T], Link] | None = None,
    select_by: Callable[[T], Hashable] | None = None,
    page_size: int = 25,
) -> list[T]:
    """Returns the selected rows as they were when ticked, so with the version that was seen.

    `key` also names the export, for which `fetch(None)` gives every row. `opens` gives each row
    a button: `Link("trace", ref=row.id)`, or `here(case=row.id)` for a record on this page.
    `select_by` gives a row's id, and each row a tick box.
    """
    selection = selection_of(key)
    last_page = max(ceil(total / page_size), 1)
    page = Page(_page_number(key, last_page), page_size)
    rows = fetch(page) if total else []
    if not rows:
        selection.clear()
        st.container(border=True).caption(empty)
        return []

    shown = [column for column in columns if not column.export_only]
    cells = [[column.value(row) for column in shown] for row in rows]
    config = {str(n): _configured(c, [row[n] for row in cells]) for n, c in enumerate(shown)}
    # Other rows make another grid, so a click can only be read against the rows it was made on.
    identities = [select_by(row) for row in rows] if select_by else repr(cells)
    targets = [opens(row) for row in rows] if opens else []
    drawn = hash(repr([identities, [(target.page, target.params) for target in targets]]))
    grid_key = f"table_{key}_{selection.generation}_{drawn}"
    if targets:
        cells = [[*row, ":material/arrow_forward:"] for row in cells]
        config[str(len(shown))] = _open_button(f"{grid_key}_open", targets)
    st.dataframe(
        styled_frame(cells),
        key=grid_key,
        column_config=config,
        hide_index=True,
        height="content",
        **(selection.grid_arguments(grid_key, rows, select_by) if select_by else {}),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        _show_position(page, len(rows), total)
        if selection.rows:
            label = _("Clear {count} selected", count=len(selection.rows))
            st.button(label, key=f"clear_{key}", type="tertiary", on_click=selection.clear)
        if last_page > 1:
            name = key + PAGE_SUFFIX
            st.pagination(last_page, **bound(name, page.number, lambda new: {name: str(new)}))
        export_menu(key, lambda: [as_sheet(key, columns, fetch(None))])
    return list(selection.rows.values())


def list_table(
    key: str,
    columns: Sequence[Column[T]],
    rows: Sequence[T],
    *,
    empty: str,
    opens: Callable[[T], Link] | None = None,
    select_by: Callable[[T], Hashable] | None = None,
) -> list[T]:
    """The same table, for the few rows that are in memory already."""

    def fetch(page: Page | None) -> Sequence[T]:
        return rows[(page.number - 1) * page.size : page.number * page.size] if page else rows

    return paged_table(
        key, columns, fetch, len(rows), empty=empty, opens=opens, select_by=select_by
    )


def _page_number(key: str, last_page: int) -> int:
    try:
        return min(max(int(st.query_params.get(key + PAGE_SUFFIX, "1")), 1), last_page)
    except ValueError:
        return 1


def _configured(column: Column[T], values: Sequence[Value]) -> Any:
    is_number = any(type(value) in {int, Decimal, Money} for value in values)
    return st.column_config.TextColumn(
        column.label,
        width=column.width,
        help=column.help,
        alignment="right" if is_number else "left",
    )


def _open_button(key: str, targets: Sequence[Link]) -> Any:
    def open_row() -> None:
        go(targets[st.session_state[key]["row"]])

    return st.column_config.ButtonColumn(
        _("Open"), width=56, pinned=True, type="tertiary", key=key, on_click=open_row
    )


def _show_position(page: Page, shown: int, total: int) -> None:
    before = (page.number - 1) * page.size
    first, last = f"{before + 1:,}", f"{before + shown:,}"
    st.caption(_("{first}–{last} of {total}", first=first, last=last, total=f"{total:,}"))
