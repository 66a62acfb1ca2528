"""Stripe's restricted API keys, and the permission that each part of the API needs."""

from dataclasses import dataclass, field

from services.demo.sandbox.stripe.wire import StripeError

# Stripe publishes no list of these names. They follow the errors that its users have reported.
RESOURCES = {
    "account": "accounts_kyc_basic",
    "balance": "balance",
    "balance_transaction_sources": "balance_transaction_source",
    "balance_transactions": "balance",
    "charges": "charge",
    "customers": "customer",
    "disputes": "dispute",
    "events": "event",
    "files": "file",
    "invoice_payments": "invoice",
    "invoices": "invoice",
    "payment_intents": "payment_intent",
    "payouts": "payout",
    "refunds": "charge",
    "subscriptions": "subscription",
    "webhook_endpoints": "webhook",
}
READ_ALL = frozenset(f"{resource}_read" for resource in RESOURCES.values())
WRITES = frozenset({"dispute_write", "file_write", "subscription_write"})


@dataclass
class ApiKey:
    value: str
    permissions: set[str] = field(default_factory=lambda: set(READ_ALL | WRITES))
    expired: bool = False

    def authorise(self, name: str, access: str, account: str) -> None:
        permission = f"{RESOURCES[name]}_{access}"
        if permission not in self.permissions:
            raise StripeError(
                f"The provided key '{masked(self.value)}' does not have the required permissions "
                f"for this endpoint on account '{account}'. Having the 'rak_{permission}' "
                "permission would allow this request to continue.",
                403,
            )


def masked(key: str) -> str:
    return f"{key[:8]}{'*' * max(len(key) - 12, 0)}{key[-4:]}"
