"""Setting up a Stripe account: what `paydesk init` asks for, and what it finds from the key."""

from collections.abc import Mapping

from pydantic import ValidationError

from services.domain.errors import CouldNotCheck, InputError
from services.domain.text import msg
from services.providers.api import Api, retrying
from services.providers.setup import Setting, Setup
from services.providers.stripe.checkup import EVENT_TYPES, PERMISSIONS
from services.providers.stripe.client import StripeClient
from services.providers.stripe.settings import StripeSettings, environment_of_key


def _discover(values: Mapping[str, str], api: Api) -> dict[str, str]:
    """The key's prefix gives its mode, and the API its account."""
    key = values["api_key"]
    environment = environment_of_key(key)
    found = {"environment": environment} if environment else {}
    assumed = {"provider": "stripe", "environment": "test", "merchant_id": "unknown"}
    given = {"api_key": key, "api_url": values.get("api_url")}
    try:
        client = StripeClient(StripeSettings.model_validate(assumed | found | given))
    except ValidationError as error:
        why = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError("{why}", why=why) from None
    try:
        account_id = retrying(lambda: client.account_of_key(api))
    except CouldNotCheck as error:
        if error.message.values.get("status") == "401":
            raise InputError(
                "Stripe does not accept api_key: it is mistyped, expired or deleted"
            ) from None
        return found
    return found | ({"merchant_id": account_id} if account_id else {})


def _types(family: str) -> str:
    return ", ".join(EVENT_TYPES[family])


SETUP = Setup(
    account_name="cards",
    preparation=(
        "In Stripe's Dashboard, under API keys, create a restricted key with Read for:",
        *(f"- {permission.name}" for permission in PERMISSIONS),
    ),
    settings=(
        Setting("api_key", "a restricted key that may read, rk_...", secret=True),
        Setting("environment", "which Stripe mode", "test", ("test", "production"), found=True),
        Setting("merchant_id", "your Stripe account's id, acct_...", found=True),
        Setting(
            "secrets",
            "a webhook endpoint's signing secret, whsec_...",
            secret=True,
            is_list=True,
            starts_listening=True,
        ),
    ),
    discover=_discover,
    url_places={
        "payment": msg("Payments: {types}", types=_types("payment")),
        "refund": msg("Refunds: {types}", types=_types("refund")),
        "subscription": msg("Subscriptions: {types}", types=_types("subscription")),
        "chargeback": msg("Disputes: {types}", types=_types("chargeback")),
    },
)
