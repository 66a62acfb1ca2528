"""Finding and reading the configuration."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from services.core.config.settings import Settings
from services.domain.errors import InputError

FILE_NAME = "paydesk.toml"
PREFIX = "PAYDESK_"


def config_path() -> Path:
    return Path(os.environ.get("PAYDESK_CONFIG") or FILE_NAME).absolute()


def is_configured() -> bool:
    """Whether anything points at a real store. The demo may run only if nothing does."""
    return (
        bool(os.environ.get("PAYDESK_CONFIG"))
        or config_path().exists()
        or any(path[0] in {"store", "accounts"} for path, _ in _from_environment())
    )


def load_settings() -> Settings:
    if not is_configured():
        raise InputError("There is no {name} here. Run `paydesk init`.", name=FILE_NAME)
    path = config_path()
    values = _from_file(path) if path.exists() or os.environ.get("PAYDESK_CONFIG") else {}
    for keys, value in _from_environment():
        _override(values, keys, value)
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        raise InputError("Bad configuration:\n{problems}", problems=_problems(error)) from None
    settings.start_paths_at(path.parent)
    return settings


def _from_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError("Cannot read {path}: {why}", path=path, why=error.strerror) from None
    except ValueError as error:
        raise InputError("{path} is not valid TOML: {why}", path=path, why=error) from None


def _from_environment() -> list[tuple[list[str], str]]:
    """Variables that name a key. Others with our prefix, such as PAYDESK_CONFIG, are not keys."""
    named = [
        (name.removeprefix(PREFIX).lower().split("__"), value)
        for name, value in sorted(os.environ.items())
        if name.startswith(PREFIX)
    ]
    return [(keys, v) for keys, v in named if len(keys) > 1 or keys[0] in Settings.model_fields]


def _override(values: dict[str, Any], keys: list[str], text: str) -> None:
    """Only lists and tables are JSON: a secret such as `1e5` or `null` must stay as typed."""
    for key in keys[:-1]:
        # A variable's name can have neither the file's letter case nor its hyphens.
        spelled = next((k for k in values if k.lower().replace("-", "_") == key), key)
        if not isinstance(values.get(spelled), dict):
            values[spelled] = {}
        values = values[spelled]
    try:
        values[keys[-1]] = json.loads(text) if text.startswith(("[", "{")) else text
    except ValueError:
        values[keys[-1]] = text


def _problems(error: ValidationError) -> str:
    """Name each bad key, but never its value, which may be a secret."""
    lines = []
    for problem in error.errors():
        name = ".".join(str(part) for part in problem["loc"])
        why = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
        lines.append(f"  {name}: {why}" if name else f"  {why}")
    return "\n".join(lines).replace("Value error, ", "")
