"""What `paydesk init` needs to know to set up an account of a provider."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from services.domain.text import Message


@dataclass(frozen=True)
class Setting:
    """A required key: `init` asks for it, and the commented configuration explains it."""

    key: str
    meaning: str
    # `init` offers it as the answer. Without one, the example in the configuration is "...".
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


@dataclass(frozen=True)
class Setup:
    # The name that `init` suggests for the account.
    account_name: str
    settings: tuple[Setting, ...] = ()
    key_pair: KeyPair | None = None
    # Where to register the notify URL, for each entry of `notified`. Empty if nothing is sent.
    url_places: Mapping[str, Message] = field(default_factory=dict)
