"""What the support desk needs to know about a provider."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from services.domain.objects import Lookup
from services.providers.base import Provider

Shape = Mapping[str, "Shape | None"]
"""The fields of a body that are safe to show: None for a value, a shape for an object."""


def safe_values(names: str) -> dict[str, Shape | None]:
    return dict.fromkeys(names.split())


class Support(ABC):
    safe_fields: ClassVar[Shape]
    has_tokens: ClassVar[bool] = False

    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    @abstractmethod
    def guesses(self, reference: str) -> list[Lookup]:
        """The ways to ask about an id of unknown kind, the likeliest first."""

    def token_ids(self, body: bytes) -> list[str]:
        """The card tokens in a stored notification or answer."""
        return []
