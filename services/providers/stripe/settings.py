"""The configuration of a Stripe account."""

from typing import Literal

from pydantic import Field, model_validator

from services.providers.settings import AccountSettings, Family, Secret, Text

API_URL = "https://api.stripe.com"
_KEY_MODES = {"live": "production", "test": "test"}


def environment_of_key(key: str) -> str | None:
    return _KEY_MODES.get([*key.split("_"), ""][1])


class StripeSettings(AccountSettings):
    gateways = ("stripe", "eh_stripe")

    environment: Literal["production", "test"]
    notified: list[Family] = Field(["payment", "refund", "subscription", "chargeback"])
    merchant_id: Text
    api_key: Secret
    # The endpoint's signing secrets. Without any, paydesk learns everything from the API.
    secrets: list[Secret] = []
    # The metadata key that holds the shop's order id.
    order_id_field: Text = "order_id"

    @model_validator(mode="after")
    def _key_fits(self) -> "StripeSettings":
        """A key of the other mode finds nothing, which would make every paid order look unpaid."""
        key = self.api_key.get_secret_value()
        kind, mode, *_ = [*key.split("_"), ""]
        if kind in {"pk", "whsec"}:
            raise ValueError("api_key must be a restricted key (rk_...) or a secret key (sk_...)")
        if not (key.isascii() and key.isprintable()) or " " in key:
            raise ValueError("api_key has a space or another character that no key has")
        if environment_of_key(key) not in {None, self.environment}:
            raise ValueError(f"api_key is a {mode} key, but environment is {self.environment}")
        return self

    @model_validator(mode="after")
    def _notifications_need_a_secret(self) -> "StripeSettings":
        if not self.secrets:
            if self.relay_url or (self.notified and "notified" in self.model_fields_set):
                raise ValueError("notified and relay_url need secrets")
            self.notified = []
        return self

    @model_validator(mode="after")
    def _stripe_tells_its_retries(self) -> "StripeSettings":
        if self.charge_terms or self.payment_first:
            raise ValueError(
                "remove charge_terms and payment_first: Stripe's invoices tell of each retry"
            )
        return self
