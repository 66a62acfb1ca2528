from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as some

from services.domain.errors import InputError
from services.domain.money import Money, amount_text, parse_amount
from tests import bodies


@pytest.mark.parametrize(
    ("amount", "currency", "shown"),
    [
        ("8000.00", "JPY", "8,000 JPY"),
        ("80.5", "JPY", "80.5 JPY"),
        ("1.5", "KWD", "1.500 KWD"),
        ("10", "USD", "10.00 USD"),
        ("0.00000001", "USDT", "0.00000001 USDT"),
    ],
)
def test_an_amount_has_its_currencys_decimals_and_is_never_rounded(amount, currency, shown):
    assert str(Money(Decimal(amount), currency)) == shown


@given(some.integers(0, 10**24 - 1), some.sampled_from(["JPY", "USD", "KWD", "USDT", None]))
def test_writing_and_reading_an_amount_loses_nothing(hundred_millionths, currency):
    amount = Decimal(hundred_millionths).scaleb(-8)
    assert parse_amount(amount_text(amount, currency)) == amount


@pytest.mark.parametrize("text", ["NaN", "inf", "1e3", "", "1.", "1.000000001", "1" * 17, "１"])
def test_anything_but_a_plain_decimal_is_refused(text):
    with pytest.raises(InputError, match="not an amount"):
        parse_amount(text)


@pytest.mark.parametrize(
    ("ordered", "charged", "currency", "kinds"),
    [
        ("80", '"8000"', "JPY", ["amount_mismatch"]),
        ("2258.45", '"2258.45"', "USD", []),
        ("2258.45", "2258.45", "USD", []),
        ("2258.45", '"2258.44"', "USD", ["amount_mismatch"]),
    ],
)
def test_orders_and_payments_are_compared_exactly(world, ordered, charged, currency, kinds):
    _, content = world.waffo.signed(bodies.payment(orderCurrency=currency))
    world.post(content.replace(b'"100.00"', charged.encode()))
    world.later(hours=1)
    world.import_orders(world.order("1001", "paid", ordered, currency))
    world.later(hours=1)
    world.derive()
    assert world.open_cases() == kinds
