"""Counting rows by a reason."""

from collections import Counter
from collections.abc import Iterator

from services.domain.text import Message


class Tally:
    """Counts skipped rows by reason. A message is not hashable, so its text is the key."""

    def __init__(self) -> None:
        self._messages: dict[str, Message] = {}
        self._counts = Counter[str]()

    def add(self, reason: Message) -> None:
        text = " ".join(str(reason).casefold().split())
        self._messages.setdefault(text, reason)
        self._counts[text] += 1

    def items(self) -> Iterator[tuple[Message, int]]:
        return ((self._messages[text], count) for text, count in self._counts.items())
