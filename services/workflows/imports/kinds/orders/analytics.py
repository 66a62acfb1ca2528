"""Reads totals from WooCommerce Analytics' export, which writes them as formatted text."""

import re
from decimal import Decimal

from services.domain.errors import InputError
from services.domain.text import msg
from services.workflows.imports.kinds.orders.columns import ANALYTICS_TOTAL, ITEMS_SOLD, NET_SALES
from services.workflows.imports.reading.cells import name_key
from services.workflows.imports.reading.rows import FileRow

_TOTAL_KEYS = frozenset(map(name_key, ANALYTICS_TOTAL))

_NUMBER, _SIGN = r"\d(?:[\d.,' ]*\d)?", r"[^\d\s.,'-][^\d\s]{0,5}"
# After a refund, the cell has the struck-out total followed by what is left of it.
_TWO_TOTALS = (
    re.compile(rf"(?P<old>(?P<sign>{_SIGN}) ?{_NUMBER}) ?(?P<new>(?P=sign) ?{_NUMBER})"),
    re.compile(rf"(?P<old>{_NUMBER} ?(?P<sign>{_SIGN})) ?(?P<new>{_NUMBER} ?(?P=sign))"),
)
_ABOVE_ZERO = re.compile(r"[^-−(]*[1-9].*")


def is_analytics(row: FileRow) -> bool:
    return name_key(row.reader.mapping.get("amount", "")) in _TOTAL_KEYS


def read_totals(row: FileRow, currency: str) -> tuple[Decimal, Decimal | None] | None:
    """Returns the order's amount and refunded total, or None if the row is a refund's."""
    text = str(row.need("amount", row.cells.get("amount")))[:100]
    totals = next(filter(None, (pattern.fullmatch(text) for pattern in _TWO_TOTALS)), None)
    if totals is None:
        amount = row.need("amount", row.amount("amount", currency))
        return None if amount < 0 else (amount, None)
    try:
        old, new = (row.reader.amounts.read(totals[part], currency) for part in ("old", "new"))
    except InputError as error:
        raise row.error("amount", error.message) from None
    if new > old:
        raise row.error("amount", msg("its second total is greater than its first"))
    return None if _is_refund(row) else (old, old - new)


def _is_refund(row: FileRow) -> bool:
    """A refund's row repeats the order's totals under the refund's date, and sells nothing."""
    sold = [cell for names in (NET_SALES, ITEMS_SOLD) if (cell := row.unmapped(names)) is not None]
    if not sold:
        reason = msg("without the Net sales column, a refund's row cannot be told from its order's")
        raise row.error("amount", reason)
    return not any(_ABOVE_ZERO.fullmatch(str(cell)[:40]) for cell in sold)
