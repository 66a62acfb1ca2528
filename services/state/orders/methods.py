"""Whether an order was to be paid through this account at all."""

import re
from collections.abc import Sequence

# WooCommerce's own offline methods and widespread gateways, by slug or title. Any other
# name counts as ours: a false alarm is better than a false "matches".
_WELL_KNOWN_OTHERS = re.compile(
    r"(bacs|cod|cheque|check payments|(direct )?bank[ _-]transfer|cash([ _-]on[ _-]delivery)?"
    r"|銀行振込|代金引換|小切手支払い"
    r"|(paypal|ppcp|ppec|stripe|eh_stripe|woocommerce_payments|woopayments|square|mollie"
    r"|braintree|amazon_payments)([ _-].*)?)"
)


def is_other_method(method: str | None, ours: Sequence[str]) -> bool:
    if not method:
        return False
    name = method.strip().casefold()
    if ours:
        return name not in {our.casefold() for our in ours}
    return _WELL_KNOWN_OTHERS.fullmatch(name) is not None
