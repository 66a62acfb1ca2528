"""How Stripe writes amounts, times and references to other objects."""

from datetime import UTC, datetime
from decimal import Decimal

from services.domain.errors import InputError
from services.domain.money import WHOLE_DIGITS
from services.domain.objects import UNREAD_AMOUNT
from services.providers.wire import Fields

_ZERO_DECIMALS = "BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF"
_THREE_DECIMALS = "BHD JOD KWD OMR TND"
_TWO_DECIMALS = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BRL BSD BWP BYN BZD CAD CDF
    CHF CNY COP CRC CVE CZK DKK DOP DZD EGP ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HRK
    HTG HUF IDR ILS INR ISK JMD KES KGS KHR KYD KZT LAK LBP LKR LRD LSL MAD MDL MKD MMK MNT MOP MUR
    MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR
    SEK SGD SHP SLE SOS SRD STD SZL THB TJS TOP TRY TTD TWD TZS UAH UGX USD UYU UZS WST XCD XCG YER
    ZAR ZMW
"""
# These are Stripe's decimals, which differ from ISO 4217's for ISK, MGA and UGX.
DECIMALS = {
    currency: decimals
    for decimals, currencies in ((0, _ZERO_DECIMALS), (2, _TWO_DECIMALS), (3, _THREE_DECIMALS))
    for currency in currencies.split()
}
# Stripe writes these with two decimals that are always 00. Other digits there would mean that it
# has changed the unit.
_WHOLE_UNITS_ONLY = frozenset({"ISK", "UGX"})
_YEAR_3000 = 32_503_680_000


def signed_amount_of(data: Fields, name: str) -> Decimal | None:
    """In major units of the object's `currency`. None if absent, or if that unit is not known."""
    written = data.word(name)
    if written is None:
        return None
    digits = written.removeprefix("-")
    if not (digits.isascii() and digits.isdecimal() and len(digits) <= WHOLE_DIGITS):
        raise InputError("{field} is not a whole number of at most 16 digits", field=name)
    currency = data.currency("currency") or ""
    if currency not in DECIMALS or (currency in _WHOLE_UNITS_ONLY and int(digits) % 100):
        return None
    return Decimal(written).scaleb(-DECIMALS[currency])


def amount_of(data: Fields, name: str) -> Decimal | None:
    if (data.word(name) or "").startswith("-"):
        raise InputError("{field} is negative", field=name)
    return signed_amount_of(data, name)


def unread_amount(data: Fields, name: str) -> dict[str, str]:
    """The details that keep an amount in an unknown unit for a person."""
    written = data.word(name)
    return {UNREAD_AMOUNT: written} if written and signed_amount_of(data, name) is None else {}


def time_of(data: Fields, name: str) -> datetime | None:
    """Stripe writes Unix seconds, and sometimes 0 for "never". An unreadable time is None."""
    written = data.text(name) or ""
    seconds = int(written) if written.isdecimal() and len(written) < 12 else 0
    return datetime.fromtimestamp(seconds, UTC) if 0 < seconds < _YEAR_3000 else None


def id_of(data: Fields, name: str) -> str | None:
    """The id in a field that holds either an id or, when expanded, the whole object."""
    return data.child(name).word("id") if data.child(name).values else data.word(name)


def order_id_of(data: Fields, order_id_field: str) -> str | None:
    """Metadata is free text, so a value that cannot be an id leaves the object without an order."""
    try:
        return (data.child("metadata").word(order_id_field) or "").strip() or None
    except InputError:
        return None
