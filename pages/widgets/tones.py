"""The one set of status colours. A status always has a symbol and a word as well."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from pages.widgets.markup import plain

BadgeColour = Literal["green", "orange", "red", "gray", "blue"]


class Tone(Enum):
    """Its colour is legible on the light and the dark background alike."""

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
    """`word` is translated already, or is the provider's own."""

    word: str
    tone: Tone

    def __str__(self) -> str:
        return f"{self.tone.symbol} {self.word}"


def badge(status: Status) -> str:
    """Markdown, for `st.markdown` or a label."""
    return f":{status.tone.badge_colour}-badge[{plain(status)}]"
