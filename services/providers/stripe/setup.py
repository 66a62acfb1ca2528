"""Setting up a Stripe account: the settings that `paydesk init` asks for."""

from services.domain.text import msg
from services.providers.setup import Setting, Setup

SETUP = Setup(
    account_name="cards",
    settings=(
        Setting("environment", "which Stripe mode", "test", ("test", "production")),
        Setting("merchant_id", "your Stripe account's id, acct_..."),
        Setting("api_key", "a restricted key that may read, rk_...", secret=True),
        Setting("secrets", "the endpoint's signing secret, whsec_...", secret=True, is_list=True),
    ),
    url_places={
        "payment": msg("Payments: select the payment_intent and charge events for the endpoint"),
        "refund": msg("Refunds: select the refund events for the endpoint"),
        "subscription": msg(
            "Subscriptions: select the customer.subscription and invoice events for the endpoint"
        ),
        "chargeback": msg("Disputes: select the charge.dispute events for the endpoint"),
    },
)
