"""The unit of the worker's work."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event


@dataclass(frozen=True)
class Loop:
    """Work that has a thread of its own, so that one slow peer delays no other."""

    name: str
    # Does what is due, leaving off soon once the event is set. Truthy if it did anything.
    turn: Callable[[Event], object]
