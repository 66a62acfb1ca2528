"""KOMOJU's settlement report, with the columns that it has had since 3 June 2025.

https://komoju-en.helpscoutdocs.com/article/862-settlement-report-update
"""

from typing import ClassVar

from services.domain.money import Money
from services.domain.objects import OF_A_PAYMENT, BalanceEntry, Kind
from services.domain.text import msg
from services.workflows.imports.kinds.statement.amounts import ZERO, net_currency
from services.workflows.imports.kinds.statement.layouts.base import (
    Layout,
    Movement,
    required_amount,
)
from services.workflows.imports.reading.rows import FileRow

_FEE_TAX = "Fee Tax Amount"
_COLUMNS = {
    "type": "Type",
    "transaction_id": "Transaction UUID",
    "payment_id": "Payment UUID",
    "time": "Timestamp",
    "currency": "Processing Currency",
    "amount": "Transaction Amount",
    "fee": "Fee Amount",
    "net_currency": "Remittance Currency",
    "net": "Settlement Amount",
}


class KomojuSettlement(Layout):
    provider = "KOMOJU"
    title = msg("KOMOJU's settlement report")
    signature = (*_COLUMNS.values(), _FEE_TAX)
    columns: ClassVar = {ours: (theirs,) for ours, theirs in _COLUMNS.items()} | {
        "order_id": ("Payment External Order#",)
    }
    own_columns = (_FEE_TAX,)
    types: ClassVar = {
        Kind.PAYMENT: ("Capture",),
        Kind.REFUND: ("Refund",),
        Kind.CHARGEBACK: ("Chargeback",),
        BalanceEntry.ADJUSTMENT: ("Correction",),
    }

    def movement(self, row: FileRow, kind: str) -> Movement:
        balance = net_currency(row)
        currency = row.currency() if "currency" in row.cells or not balance else balance
        if balance not in {None, currency}:
            reason = msg(
                "the row is paid out in another currency, and KOMOJU does not say which currency "
                "its fees are in. Import such rows in a file with paydesk's own columns"
            )
            raise row.error("net_currency", reason)
        amount = required_amount(row, "amount", currency)
        fees = sum((row.amount(name, currency) or ZERO for name in ("fee", _FEE_TAX)), ZERO)
        # KOMOJU documents this sum but not its signs, so a row that breaks it is not guessed at.
        if amount + fees != required_amount(row, "net", currency):
            raise row.error("net", msg("it is not the amount plus the fee and the fee's tax"))
        payment_id = row.id("payment_id") if kind in OF_A_PAYMENT else None
        id_ = (payment_id if kind == Kind.CHARGEBACK else None) or row.id("transaction_id")
        return Movement(
            kind, id_, Money(amount, currency), Money(ZERO - fees, currency), payment_id
        )
