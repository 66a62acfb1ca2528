"""Finding and creating the key files that an account's settings name."""

from dataclasses import dataclass
from pathlib import Path

from services.core.config import Settings
from services.providers.registry import PROVIDERS
from services.providers.setup import KeyPair
from services.store.keyring import write_secret_file


@dataclass(frozen=True)
class OwnKey:
    provider_title: str
    path: Path
    pair: KeyPair

    def create(self) -> bool:
        """Write a new private key. Returns False if the file exists already."""
        if self.path.exists():
            return False
        write_secret_file(self.path, self.pair.new_private_key())
        return True

    def public_key(self) -> str:
        return self.pair.public_key(self.path)


def own_keys(settings: Settings, folder: Path) -> list[OwnKey]:
    """The accounts' own keys. Without an account, those that the commented examples name."""
    keys = {}
    for name, provider_type in PROVIDERS.items():
        if pair := provider_type.setup.key_pair:
            accounts = [each for each in settings.accounts.values() if each.provider == name]
            paths = [getattr(account, pair.setting.key) for account in accounts]
            for path in paths if settings.accounts else [folder / str(pair.setting.default)]:
                keys[path] = OwnKey(provider_type.title, path, pair)
    return list(keys.values())


def missing_files(settings: Settings) -> dict[Path, str]:
    """The configured files that do not exist, each with a description of its content."""
    missing: dict[Path, str] = {}
    for account in settings.accounts.values():
        for setting in PROVIDERS[account.provider].setup.settings:
            if setting.is_file:
                value = getattr(account, setting.key)
                paths = value if setting.is_list else [value]
                missing |= {path: setting.meaning for path in paths if not path.exists()}
    return missing
