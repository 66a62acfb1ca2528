"""The configuration of a WooCommerce shop."""

from typing import Annotated

from pydantic import AfterValidator

from services.providers.settings import Secret
from services.providers.shop import ShopSettings

META = "meta:"


def _meta_or(*own_fields: str) -> AfterValidator:
    def check(field: str) -> str:
        if field in own_fields or (field.startswith(META) and field != META):
            return field
        raise ValueError("must be " + " or ".join([*own_fields, f"{META}KEY"]))

    return AfterValidator(check)


class WooCommerceSettings(ShopSettings):
    consumer_key: Secret
    consumer_secret: Secret
    # This is for a host that drops the Authorization header. Its access log then holds the keys.
    query_string_auth: bool = False
    # Where the shop keeps what it tells the provider: a field of the order, or its metadata.
    order_id_field: Annotated[str, _meta_or("id", "number")] = "id"
    transaction_id_field: Annotated[str, _meta_or("transaction_id")] = "transaction_id"
    payment_request_id_field: Annotated[str, _meta_or("transaction_id", "order_key")] = (
        "meta:payment_request_id"
    )
    refund_request_id_field: Annotated[str, _meta_or("id")] = "meta:refund_request_id"
