"""Exact sums of amounts, made by the database."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, Connection, Integer, Text, case, cast, func, type_coerce

from services.domain.money import DECIMALS
from services.store.rows import AnySelect

# Parts of this length fit a 64-bit sum for billions of rows. Beyond that, SQLite raises an error
# and does not round.
_PART_DIGITS = 8


def sums_by(
    connection: Connection, groups: AnySelect, amount: ColumnElement[Decimal]
) -> Iterator[tuple[tuple[Any, ...], Decimal, int]]:
    """For each distinct row of `groups`: its values, the sum of `amount`, and how many rows."""
    keys = list(groups.selected_columns)
    is_sqlite = connection.dialect.name == "sqlite"
    sums = [func.sum(part) for part in (_parts(amount) if is_sqlite else [amount])]
    query = groups.add_columns(func.count(), *sums).group_by(*keys).order_by(None)
    for row in connection.execute(query).all():
        number, *totals = (value or 0 for value in row[len(keys) :])
        yield row[: len(keys)], _joined(*totals) if is_sqlite else Decimal(totals[0]), number


def _parts(amount: ColumnElement[Decimal]) -> list[ColumnElement[int]]:
    """SQLite would add the text as floats, so it is cut into integers, counting from its end."""
    text = type_coerce(amount, Text)
    tail = _PART_DIGITS + len(".") + DECIMALS
    high = func.substr(text, 1, func.length(text) - tail)
    low, fraction = func.substr(text, -tail, _PART_DIGITS), func.substr(text, -DECIMALS)
    # The high part has the minus sign already.
    sign = case((text < "0", -1), else_=1)
    return [cast(high, Integer), sign * cast(low, Integer), sign * cast(fraction, Integer)]


def _joined(high: int, low: int, fraction: int) -> Decimal:
    units = (high * 10**_PART_DIGITS + low) * 10**DECIMALS + fraction
    return Decimal(f"{units}e-{DECIMALS}")
