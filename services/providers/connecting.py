"""What it takes to connect an account: its settings, its URLs, and checks of its credentials."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from services.domain.checkup import Check
from services.domain.text import Message
from services.providers.api import Api
from services.providers.base import Provider


@dataclass(frozen=True)
class Setting:
    """A required key: `init` asks for it, and the commented configuration explains it."""

    key: str
    meaning: str
    # Offered when asking. Without one, the example in the configuration is "...".
    default: str | None = None
    choices: tuple[str, ...] = ()
    secret: bool = False
    is_list: bool = False
    is_file: bool = False


@dataclass(frozen=True)
class KeyPair:
    """A key that the merchant makes, and whose public half the provider gets."""

    setting: Setting
    new_private_key: Callable[[], bytes]
    public_key: Callable[[Path], str]


class Connecting(ABC):
    account_name: ClassVar[str]
    settings: ClassVar[tuple[Setting, ...]]
    key_pair: ClassVar[KeyPair | None] = None
    # Where the notify URL goes, by the entry of `notified` that it serves.
    url_places: ClassVar[Mapping[str, Message]]
    # What to do about each error code of the API.
    error_fixes: ClassVar[Mapping[str, str]]

    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    @abstractmethod
    def probe(self, api: Api, reference: str) -> None:
        """Ask about `reference`, which names nothing. Raises CouldNotCheck if refused."""

    def key_checks(self) -> Iterator[Check]:
        return iter(())

    def url_faults(self, url: str) -> Iterator[str]:
        """The provider's own rules that a notify URL breaks."""
        return iter(())
