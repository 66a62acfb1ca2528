"""`doctor`'s checks of a Stripe account: the key's permissions and the webhook endpoint.

They only read. Stripe has no call that lists a key's permissions, so each is tried.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from services.domain.checkup import Check, Grade
from services.domain.errors import CouldNotCheck
from services.providers.api import Api, Outage, Params
from services.providers.stripe.client import StripeClient, expanding, is_forbidden
from services.providers.stripe.settings import StripeSettings
from services.providers.wire import Fields


@dataclass(frozen=True)
class Permission:
    # Its name in the Dashboard's form for a restricted key, and the id that Stripe's errors give.
    name: str
    id: str
    # The list that tries it.
    path: str
    # Completes the sentence "Without it, ...".
    loss: str
    params: Params = ()


_SOURCES = Permission(
    "Balance Transaction Source",
    "balance_transaction_source_read",
    "balance_transactions",
    "the balance cannot be compared with payments",
    expanding("data.source"),
)
_ENDPOINTS = Permission(
    "Webhook Endpoints", "webhook_read", "webhook_endpoints", "the endpoint cannot be checked"
)
_BILLING = (
    Permission("Invoices", "invoice_read", "invoices", "renewals look like money with no order"),
    Permission("Subscriptions", "subscription_read", "subscriptions", "there is no dunning"),
)
PERMISSIONS = (
    Permission("Payment Intents", "payment_intent_read", "payment_intents", "no payment is found"),
    Permission("Charges and Refunds", "charge_read", "charges", "no payment or refund is found"),
    Permission("Disputes", "dispute_read", "disputes", "a deadline can be missed"),
    Permission("Events", "event_read", "events", "a change that was not notified can be missed"),
    Permission("Balance", "balance_read", "balance_transactions", "no payment or fee is found"),
    Permission("Payouts", "payout_read", "payouts", "settlements are not known"),
    _SOURCES,
    *_BILLING,
    _ENDPOINTS,
)
_WRITES = {"cancel_subscription": "Subscriptions", "submit_evidence": "Disputes and for Files"}

# The event types that an endpoint needs, for each entry of `notified`.
EVENT_TYPES = {
    "payment": (
        *("payment_intent.succeeded", "payment_intent.payment_failed", "payment_intent.processing"),
        *("payment_intent.amount_capturable_updated", "payment_intent.canceled"),
        *("charge.succeeded", "charge.captured", "charge.failed"),
    ),
    "refund": ("refund.created", "refund.updated", "refund.failed"),
    "subscription": (
        *("customer.subscription.created", "customer.subscription.updated"),
        *("customer.subscription.deleted", "invoice.paid", "invoice.payment_failed"),
        "invoice.updated",
    ),
    "chargeback": (
        *("charge.dispute.created", "charge.dispute.updated", "charge.dispute.closed"),
        *("charge.dispute.funds_withdrawn", "charge.dispute.funds_reinstated"),
    ),
}


def check_key(settings: StripeSettings) -> Iterator[Check]:
    """Only a secret key is known to allow more than reading. Trying a write could change data."""
    if settings.api_key.get_secret_value().startswith("sk_"):
        found = "It is a secret key, which can also refund and pay out. paydesk needs far less."
        yield Check(Grade.NOTE, "api_key", found, "Use a restricted key (docs/stripe.md).")
        return
    for action in settings.actions:
        if resources := _WRITES.get(action):
            found = f"Not checked: it needs Write for {resources}, which only using it can show."
            yield Check(Grade.NOTE, action, found)


def check_access(client: StripeClient, api: Api, account: str) -> Iterator[Check]:
    granted: list[Permission] = []
    for position, permission in enumerate(PERMISSIONS):
        subject = f"Permission {permission.name}"
        if permission is _SOURCES and len(granted) < position:
            # Expanding a source also needs the permission of the object that it names.
            yield Check(Grade.NOTE, subject, "Not checked: it depends on those above.")
            continue
        try:
            client.get(api, permission.path, [("limit", 1), *permission.params])
        except Outage as error:
            found = f"Not checked from {permission.name} on, nor is the endpoint: {error}."
            yield Check(Grade.FAILED, "Permissions", found, "Try again later.")
            return
        except CouldNotCheck as error:
            if is_forbidden(error):
                yield _missing(client.settings, subject, permission)
            else:
                yield Check(Grade.FAILED, subject, f"Not checked: {error}.")
        else:
            granted.append(permission)
    if granted:
        names = "; ".join(permission.name for permission in granted)
        yield Check(Grade.OK, "Permissions", f"The key may read: {names}.")
    if _ENDPOINTS in granted:
        yield from _check_endpoints(client, api, account)
    else:
        yield Check(Grade.NOTE, "Endpoint", "Not checked: the endpoints cannot be read.")


def _missing(settings: StripeSettings, subject: str, permission: Permission) -> Check:
    fix = (
        f"In Stripe's Dashboard, under API keys, edit the key and set {permission.name} "
        f"({permission.id}) to Read."
    )
    found = f"The key lacks it, so {permission.loss}."
    if permission in _BILLING and not settings.dunning:
        return Check(Grade.NOTE, subject, f"{found} That matters only with subscriptions.", fix)
    return Check(Grade.NOTE if permission is _ENDPOINTS else Grade.FAILED, subject, found, fix)


def _check_endpoints(client: StripeClient, api: Api, account: str) -> Iterator[Check]:
    settings = client.settings
    try:
        every = [each for page in client.pages(api, "webhook_endpoints") for each in page.items]
    except CouldNotCheck as error:
        yield Check(Grade.FAILED, "Endpoint", f"Not checked: {error}.", "Try again later.")
        return
    ours = [each for each in every if _is_ours(each.text("url") or "", settings, account)]
    enabled = [each for each in ours if each.text("status") == "enabled"]
    if not settings.secrets:
        yield _without_secrets(enabled, settings)
    elif not ours:
        yield _not_found(every, settings, account)
    elif not enabled:
        found = f"{_shown(ours[0])} is disabled, so Stripe sends nothing to it."
        yield Check(
            Grade.FAILED, "Endpoint", found, "Enable it in Stripe's Dashboard, under Webhooks."
        )
    else:
        found = f"{_shown(enabled[0])} is enabled. Only a notification can prove its secret."
        yield Check(Grade.OK, "Endpoint", found)
        yield _check_event_types(enabled, settings.notified)


def _is_ours(url: str, settings: StripeSettings, account: str) -> bool:
    host, path = _address(url)
    if settings.notify_url:
        return (host, path) == _address(settings.notify_url)
    return path.endswith(f"/webhooks/{account}")


def _address(url: str) -> tuple[str, str]:
    """The host and path, without the parts of a URL that may hold secrets."""
    parts = urlsplit(url)
    return parts.netloc.rpartition("@")[2].lower(), parts.path.rstrip("/")


def _shown(endpoint: Fields) -> str:
    return "".join(_address(endpoint.text("url") or ""))


def _without_secrets(enabled: Sequence[Fields], settings: StripeSettings) -> Check:
    if enabled and settings.mode == "front":
        found = f"Stripe sends to {_shown(enabled[0])}, but without secrets all of it is refused."
        return Check(
            Grade.FAILED, "Endpoint", found, "Add the endpoint's signing secret to secrets."
        )
    found = "None is set up, and none is needed: paydesk reads Stripe's API every few minutes."
    return Check(Grade.OK, "Endpoint", found)


def _not_found(every: Sequence[Fields], settings: StripeSettings, account: str) -> Check:
    if every and not settings.notify_url:
        found = f"Not checked: no endpoint's URL ends in /webhooks/{account}."
        return Check(Grade.NOTE, "Endpoint", found, "Set notify_url to the endpoint's URL.")
    return Check(
        Grade.FAILED,
        "Endpoint",
        f"Stripe lists no webhook endpoint for this account's URL in {settings.environment}.",
        "Add one in Stripe's Dashboard, under Webhooks, for snapshot events; or remove secrets.",
    )


def _check_event_types(endpoints: Sequence[Fields], notified: Sequence[str]) -> Check:
    sent = [type_ for each in endpoints for type_ in each.values.get("enabled_events") or ()]
    needed = (type_ for family in notified for type_ in EVENT_TYPES.get(family, ()))
    lacking = [] if "*" in sent else [type_ for type_ in needed if type_ not in sent]
    if not lacking:
        return Check(Grade.OK, "Event types", "The endpoint gets all that paydesk needs.")
    fix = (
        "Select them for the endpoint in Stripe's Dashboard, or take their family out of notified."
    )
    return Check(Grade.FAILED, "Event types", f"The endpoint lacks {', '.join(lacking)}.", fix)
