"""Remembers a table's selected rows. Streamlit reports only positions, and rows can move."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import streamlit as st

from pages.widgets.address import current_params

T = TypeVar("T")


@dataclass
class Selection(Generic[T]):
    params: dict[str, list[str]]
    # This is part of the grid's widget key, so raising it clears the ticks on screen.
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
    """Returns the table's selection, which is cleared when a filter or the page changes."""
    params = current_params()
    selection: Selection[Any] = st.session_state.setdefault(f"selection_{key}", Selection(params))
    if selection.params != params:
        selection.params = params
        selection.clear()
    return selection


def clear_selection(key: str) -> None:
    """Unticks the rows. Call it after acting on them."""
    selection_of(key).clear()
