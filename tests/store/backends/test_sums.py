from decimal import Decimal
from fractions import Fraction

import pytest
from sqlalchemy import Column, MetaData, Table, Text, select

from services.store.backends.sums import sums_by
from services.store.types import Amount

LARGEST = "9999999999999999.99999999"
AMOUNTS = Table("amounts", MetaData(), Column("currency", Text), Column("amount", Amount))


@pytest.mark.parametrize(
    "texts",
    [
        ["0.1", "0.2"],
        ["0.99999999", "0.00000001", "99999999"],
        ["-0.00000001", "-12.5", "3"],
        ["-1234567890123456.12345678", "100000000.5"],
        [LARGEST, f"-{LARGEST}", "-0"],
        [LARGEST] * 12_345,
        ["123456789012345678901.5", "-98765432109876543.25"],
        ["7", None],
        [None],
    ],
    ids=lambda texts: f"{len(texts)} from {texts[0]}",
)
def test_sums_are_exact_and_stay_in_their_group(world, texts):
    rows = [{"currency": "VND", "amount": text and Decimal(text)} for text in texts]
    with world.desk.db.write() as connection:
        AMOUNTS.create(connection)
        connection.execute(AMOUNTS.insert(), [*rows, {"currency": None, "amount": Decimal(1)}])
        sums = sums_by(connection, select(AMOUNTS.c.currency), AMOUNTS.c.amount)
        found = {group: (Fraction(amount), number) for group, amount, number in sums}
    expected = sum(Fraction(text) for text in texts if text)
    assert found == {("VND",): (expected, len(texts)), (None,): (1, 1)}
