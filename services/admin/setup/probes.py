"""Harmless questions that show whether credentials work and the clock is right."""

from collections.abc import Iterator, Mapping
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime
from secrets import token_hex

import httpx
from pydantic import SecretStr

from services.domain.checkup import Check, Grade
from services.domain.clock import Clock
from services.domain.errors import CouldNotCheck, InputError
from services.providers.api import Api, Outage
from services.providers.base import Provider
from services.providers.inquiries import Inquiries
from services.providers.registry import PROVIDERS, SHOPS
from services.providers.settings import AccountSettings
from services.providers.shop import ShopSettings
from services.workflows.checks.payment_methods import methods_check

# This is well inside the few minutes for which a signed timestamp is accepted.
MAX_SKEW = timedelta(seconds=60)


class _Unpaced:
    """Stands in for the shared rate limit, which needs the store. The store may be broken."""

    def wait(self) -> None:
        pass

    def pause(self, seconds: float) -> None:
        pass


def unpaced_api(client: httpx.Client, clock: Clock) -> Api:
    return Api(client, _Unpaced(), clock)


def identity_checks(account: AccountSettings, api: Api) -> Iterator[Check]:
    """Compares the settings with whose key it is, where the provider can tell."""
    provider_type = PROVIDERS[account.provider]
    setup, title = provider_type.setup, provider_type.title
    if setup.discover is None:
        return
    plain = {k: v.get_secret_value() if isinstance(v, SecretStr) else v for k, v in account}
    try:
        found = setup.discover({k: v for k, v in plain.items() if isinstance(v, str)}, api)
    except InputError as error:
        yield Check(Grade.FAILED, "Keys", f"{error}.", f"Copy it again from {title}.")
        return
    for key in (setting.key for setting in setup.settings if setting.found):
        if key not in found:
            yield Check(Grade.NOTE, key, f"Not checked: {title} did not say which the key is for.")
        elif found[key] == plain[key]:
            yield Check(Grade.OK, key, f"The key is for {found[key]}.")
        else:
            said = f"It is {plain[key]}, but the key is for {found[key]}."
            yield Check(Grade.FAILED, key, said, "Use the right key, or correct the setting.")


def api_checks(provider: Provider, clock: Clock, client: httpx.Client) -> Iterator[Check]:
    if provider.inquiries is None:
        yield Check(Grade.OK, "API", f"{provider.title} is never asked, so it needs no check.")
        return
    skews: list[timedelta] = []

    def compare_clocks(response: httpx.Response) -> None:
        try:
            theirs = parsedate_to_datetime(response.headers.get("date", ""))
        except ValueError:
            return
        skews.append(clock() - theirs.replace(tzinfo=theirs.tzinfo or UTC))

    api = unpaced_api(client, clock)
    client.event_hooks["response"].append(compare_clocks)
    try:
        credentials = _credentials_check(provider, provider.inquiries, api)
    finally:
        client.event_hooks["response"].remove(compare_clocks)
    yield credentials
    yield _clock_check(provider.title, skews[-1] if skews else None)
    if credentials.grade is Grade.OK:
        yield from identity_checks(provider.settings, api)
        yield from provider.inquiries.access_checks(api, provider.name)
    elif provider.setup.discover:
        yield Check(Grade.NOTE, "Access", "Nothing else was checked, as that needs the API.")


def shop_checks(
    settings: ShopSettings, accounts: Mapping[str, AccountSettings], client: httpx.Client
) -> Iterator[Check]:
    try:
        seen = SHOPS[settings.platform](settings, client).payment_methods()
    except CouldNotCheck as error:
        fix = "Check url, the credentials, and that this machine can reach the shop."
        yield Check(Grade.FAILED, "API", f"Its orders cannot be read: {error}.", fix)
    else:
        yield Check(Grade.OK, "API", "Its orders can be read.")
        yield methods_check({name: accounts[name] for name in settings.accounts}, seen)


def _credentials_check(provider: Provider, inquiries: Inquiries, api: Api) -> Check:
    try:
        inquiries.probe(api, f"paydesk-doctor-{token_hex(8)}")
    except (CouldNotCheck, InputError) as error:
        fix = inquiries.error_fixes.get(str(error.message.values.get("code")))
        if isinstance(error, Outage):
            general = "Check api_url and this machine's network, or try again later."
        else:
            general = (
                f"Check environment, api_url and that the keys are {provider.title}'s current."
            )
        return Check(Grade.FAILED, "API", f"An inquiry failed: {error}.", fix or general)
    return Check(Grade.OK, "API", f"{provider.title} accepts the credentials.")


def _clock_check(title: str, skew: timedelta | None) -> Check:
    if skew is None:
        return Check(Grade.NOTE, "Clock", f"Not checked: {title} gave no time to compare with.")
    if abs(skew) <= MAX_SKEW:
        return Check(Grade.OK, "Clock", f"Within a minute of {title}'s.")
    side = "ahead of" if skew > timedelta() else "behind"
    found = f"{abs(skew).total_seconds():.0f} s {side} {title}'s."
    return Check(Grade.FAILED, "Clock", found, "Turn on time synchronisation (NTP).")
