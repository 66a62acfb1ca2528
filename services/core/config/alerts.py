"""The `[alerts]` section."""

from decimal import Decimal

from pydantic import field_validator

from services.domain.errors import InputError
from services.domain.money import parse_amount, parse_currency
from services.providers.settings import Secret, Section


class AlertSettings(Section):
    # Apprise URLs. They hold tokens and passwords.
    urls: list[Secret] = []
    # By currency: any new exception with more than this at stake is alerted.
    # Without any, every new exception with money at stake is.
    thresholds: dict[str, Decimal] = {}

    @field_validator("thresholds", mode="before")
    @classmethod
    def _are_money(cls, values: object) -> object:
        if not isinstance(values, dict):
            return values
        try:
            return {parse_currency(k): parse_amount(str(v)) for k, v in values.items()}
        except InputError as error:
            raise ValueError(str(error)) from None
