"""What `paydesk init` needs to know to set up an account of a provider."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from services.domain.text import Message
from services.providers.api import Api


@dataclass(frozen=True)
class Setting:
    """A key: `init` asks for it, and the commented configuration explains it."""

    key: str
    meaning: str
    # `init` offers it as the answer. Without one, the example in the configuration is "...".
    default: str | None = None
    choices: tuple[str, ...] = ()
    secret: bool = False
    is_list: bool = False
    is_file: bool = False
    # `Setup.discover` may find it, and `init` then does not ask.
    found: bool = False
    # It is the only optional one. Without it, the account receives no notifications.
    starts_listening: bool = False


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
    # The lines that `init` shows before its questions.
    preparation: tuple[str, ...] = ()
    # Finds what it can of the `found` settings, from those before them and `api_url`. It raises
    # InputError if the provider refuses the credentials.
    discover: Callable[[Mapping[str, str], Api], dict[str, str]] | None = None

    @property
    def listening_key(self) -> str | None:
        return next((each.key for each in self.settings if each.starts_listening), None)

    def listens(self, values: Mapping[str, object]) -> bool:
        """Whether an account with these settings receives notifications."""
        key = self.listening_key
        return bool(self.url_places and (key is None or values.get(key)))
