"""An account that has no notifications and no API. Its files are all that paydesk knows of it."""

from typing import ClassVar

from pydantic import Field, model_validator

from services.domain.objects import DEBITED, RETURNED, Kind, Phase, Snapshot
from services.domain.transitions import OUTCOMES_ARE_FINAL, Transitions
from services.providers.base import Provider
from services.providers.settings import AccountSettings, Text
from services.providers.setup import Setting, Setup

_OUTCOMES = {"succeeded": Phase.SUCCEEDED, "pending": Phase.PENDING, "failed": Phase.FAILED}
# These keys of every account need an API, notifications or subscriptions.
_UNUSED_KEYS = ("api_url", "listening_since", "dunning", "payment_first", "charge_terms")


class StatementSettings(AccountSettings):
    environment: Text = "production"
    # It is required, because nothing else tells which of the shop's orders this account takes.
    payment_methods: list[Text] = Field(min_length=1)

    @model_validator(mode="after")
    def _every_key_has_an_effect(self) -> "StatementSettings":
        if unused := [key for key in _UNUSED_KEYS if getattr(self, key)]:
            raise ValueError(f"remove {', '.join(unused)}: this account has only its statements")
        return self


class StatementOnly(Provider):
    title: str = "Statements only"
    settings_type = StatementSettings
    setup = Setup(
        account_name="wallet",
        settings=(
            Setting("payment_methods", "the shop's name for this payment method", is_list=True),
        ),
    )
    has_only_statements = True
    payment_kind = Kind.PAYMENT
    statuses: ClassVar = {
        Kind.PAYMENT: _OUTCOMES | {"authorised": Phase.AUTHORISED},
        Kind.REFUND: _OUTCOMES,
        Kind.CHARGEBACK: {
            "under_review": Phase.UNDER_REVIEW,
            "won": Phase.WON,
            "lost": Phase.LOST,
            # No verdict will ever be heard, so the money counts as lost until a row returns it.
            DEBITED: Phase.LOST,
            RETURNED: Phase.WON,
        },
    }

    def __init__(self, name: str, settings: StatementSettings) -> None:
        super().__init__(name, settings)
        # The account's name is the only name that paydesk has for its provider.
        self.title = name

    @property
    def merchant(self) -> str:
        return self.name

    def transitions(self, snapshot: Snapshot) -> Transitions:
        return OUTCOMES_ARE_FINAL
