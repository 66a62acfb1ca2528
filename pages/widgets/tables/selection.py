"""A table's selection. Streamlit gives positions; this holds the rows that were seen there."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import streamlit as st

from pages.widgets.address import current_params

T = TypeVar("T")


@dataclass
class Selection(Generic[T]):
    params: dict[str, list[str]]
    # Part of the grid's key: a new one draws the grid afresh.
    generation: int = 0
    rows: dict[Hashable, T] = field(default_factory=dict)

    def clear(self) -> None:
        self.rows = {}
        self.generation += 1

    def grid_arguments(
        self, grid_key: str, shown: Sequence[T], row_id: Callable[[T], Hashable]
    ) -> dict[str, Any]:
        ids = [row_id(row) for row in shown]

        def hold() -> None:
            positions = st.session_state[grid_key]["selection"]["rows"]
            moved_away = {id_: row for id_, row in self.rows.items() if id_ not in ids}
            self.rows = moved_away | {ids[position]: shown[position] for position in positions}

        ticked = [position for position, id_ in enumerate(ids) if id_ in self.rows]
        return {"on_select": hold, "selection_default": {"selection": {"rows": ticked}}}


def selection_of(key: str) -> Selection[Any]:
    """Empty again after a change of filter or page."""
    params = current_params()
    selection: Selection[Any] = st.session_state.setdefault(f"selection_{key}", Selection(params))
    if selection.params != params:
        selection.params = params
        selection.clear()
    return selection


def clear_selection(key: str) -> None:
    """After acting on a table's selected rows."""
    selection_of(key).clear()
