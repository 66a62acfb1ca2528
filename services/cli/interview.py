"""The questions of a first `paydesk init` on a terminal."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import typer
from pydantic import TypeAdapter, ValidationError

from services.admin.setup.config_file import FirstAccount
from services.admin.setup.urls import example_url
from services.cli.base import say, warn
from services.core.config.settings import Name
from services.domain.errors import InputError
from services.providers.api import Api
from services.providers.registry import PROVIDERS
from services.providers.settings import Text, WebUrl
from services.providers.setup import Setting, Setup

_LATER = "later"
_RULES: dict[object, str] = {
    Text: "This needs a value.",
    Name: "Use up to 64 letters, digits, hyphens and underscores.",
    WebUrl: "Give the whole URL, beginning with https://.",
}


def ask_timezone() -> str:
    zones = {name.lower(): name for name in available_timezones()}
    while True:
        typed = _ask("Time zone, such as Asia/Tokyo", "UTC")
        if zone := zones.get(typed.lower().replace(" ", "_")):
            return zone
        warn(f"There is no time zone {typed}. Give region and city, such as Europe/Paris.")


def ask_first_account(api: Api, api_url: str | None) -> FirstAccount | None:
    provider = _choose("Provider of the first account", [*PROVIDERS, _LATER], next(iter(PROVIDERS)))
    if provider == _LATER:
        return None
    setup = PROVIDERS[provider].setup
    question = "Account name, for its URL" if setup.url_places else "Account name"
    name = _ask_valid(question, setup.account_name, Name)
    for line in setup.preparation:
        say(line)
    values = _ask_settings(setup, api, {"api_url": api_url} if api_url else {})
    if not setup.listens(values):
        return FirstAccount(name, provider, values)
    say("front: the provider posts to paydesk. beside: your own handler posts copies to it.")
    values["mode"] = _choose("Mode", ["front", "beside"], "front")
    hint = f", such as {example_url(name)}" if values["mode"] == "front" else " (your handler's)"
    if url := _ask_valid(f"URL for the provider{hint}; Enter to skip", "", WebUrl):
        values["notify_url"] = url
    return FirstAccount(name, provider, values)


def ask_to_generate_key(account: FirstAccount, folder: Path) -> bool:
    provider_type = PROVIDERS[account.provider]
    pair = provider_type.setup.key_pair
    if pair is None or (folder / account.values[pair.setting.key]).exists():
        return False
    say(f"If your shop calls {provider_type.title} already, answer no and copy the shop's key.")
    return typer.confirm(f"Generate a new key pair as {account.values[pair.setting.key]}?", True)


def _ask_settings(setup: Setup, api: Api, given: dict[str, str]) -> dict[str, str]:
    credentials = list(takewhile(lambda setting: not setting.found, setup.settings))
    while True:
        values = given | {setting.key: _ask_setting(setting) for setting in credentials}
        try:
            found = setup.discover(values, api) if setup.discover else {}
            break
        except InputError as error:
            warn(f"{error}.")
    for setting in setup.settings[len(credentials) :]:
        if setting.key in found:
            say(f"The key's {setting.key} is {found[setting.key]}.")
        if value := found.get(setting.key) or _ask_setting(setting):
            values[setting.key] = value
    return values


def _ask_setting(setting: Setting) -> str:
    question = setting.meaning[0].upper() + setting.meaning[1:]
    if setting.choices:
        return _choose(question, setting.choices, setting.default)
    if setting.is_file:
        return str(Path(_ask_valid(f"File with {setting.meaning}", setting.default)).expanduser())
    question += " (hidden)" if setting.secret else ""
    if setting.starts_listening:
        return _ask_valid(
            f"{question}; Enter to go without notifications", "", hidden=setting.secret
        )
    return _ask_valid(question, setting.default, hidden=setting.secret)


def _choose(question: str, choices: Sequence[str], default: str | None) -> str:
    while (typed := _ask(f"{question} ({', '.join(choices)})", default).lower()) not in choices:
        warn(f"Choose one of: {', '.join(choices)}.")
    return typed


def _ask_valid(question: str, default: str | None, kind: Any = Text, hidden: bool = False) -> str:
    while (typed := _ask(question, default, hidden)) != default:
        try:
            TypeAdapter(kind).validate_python(typed)
        except ValidationError:
            warn(_RULES[kind])
        else:
            break
    return typed


def _ask(question: str, default: str | None, hidden: bool = False) -> str:
    while True:
        typed = str(typer.prompt(question, default, hidden, show_default=bool(default))).strip()
        if typed.isprintable():
            return typed
        warn("That has a control character in it, perhaps from an arrow key.")
