"""The status colours. A status always has a symbol and a word too, never colour alone."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from pages.widgets.markup import plain

BadgeColour = Literal["green", "orange", "red", "gray", "blue"]


class Tone(Enum):
    """How good or bad something is. Each colour is legible on light and dark backgrounds."""

    GOOD = ("✓", "green", "#1f9254", "")
    WAITING = ("◔", "orange", "#c27400", "/")
    BAD = ("✕", "red", "#e0443e", "x")
    NEUTRAL = ("○", "gray", "#7a8494", ".")
    INFO = ("◆", "blue", "#3b7de9", "-")

    def __init__(self, symbol: str, badge_colour: BadgeColour, colour: str, pattern: str) -> None:
        self.symbol = symbol
        self.badge_colour = badge_colour
        self.colour = colour
        self.pattern = pattern


@dataclass(frozen=True)
class Status:
    """A word with its tone. The word is already translated, or is the provider's own."""

    word: str
    tone: Tone

    def __str__(self) -> str:
        return f"{self.tone.symbol} {self.word}"


def badge(status: Status) -> str:
    """Returns the status as a Markdown badge, for `st.markdown` or a label."""
    return f":{status.tone.badge_colour}-badge[{plain(status)}]"
