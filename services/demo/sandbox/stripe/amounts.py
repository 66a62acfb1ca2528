"""Amounts as Stripe writes them: integers in its own smallest unit of each currency."""

from decimal import ROUND_HALF_UP, Decimal

Amount = str | Decimal

# ISK and UGX have no decimals in ISO 4217, but Stripe still writes them with two.
ZERO_DECIMALS = {"bif", "clp", "djf", "gnf", "jpy", "kmf", "krw", "mga"}
ZERO_DECIMALS |= {"pyg", "rwf", "vnd", "vuv", "xaf", "xof", "xpf"}
THREE_DECIMALS = {"bhd", "jod", "kwd", "omr", "tnd"}


def decimals(currency: str) -> int:
    code = currency.lower()
    return 0 if code in ZERO_DECIMALS else 3 if code in THREE_DECIMALS else 2


def to_minor(amount: Amount, currency: str) -> int:
    minor = Decimal(amount).scaleb(decimals(currency))
    if minor != minor.to_integral_value():
        raise ValueError(f"{amount} has too many decimals for {currency}")
    return int(minor)


def to_major(minor: int, currency: str) -> Decimal:
    return Decimal(minor).scaleb(-decimals(currency))


def times(minor: int, rate: Decimal) -> int:
    return int((minor * rate).to_integral_value(ROUND_HALF_UP))
