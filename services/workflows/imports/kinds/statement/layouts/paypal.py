"""PayPal's activity download, in English.

Its types are the descriptions in https://developer.paypal.com/docs/reports/reference/tcodes/
"""

from typing import ClassVar

from services.domain.money import Money
from services.domain.objects import BalanceEntry, Kind
from services.domain.text import Message, msg
from services.workflows.imports.kinds.statement.amounts import ZERO
from services.workflows.imports.kinds.statement.layouts.base import (
    Layout,
    Movement,
    required_amount,
)
from services.workflows.imports.reading.cells import name_key
from services.workflows.imports.reading.headers import Header
from services.workflows.imports.reading.rows import FileReader, FileRow

_IMPACT = "Balance Impact"
_MEMO = "memo"
_COLUMNS = {
    "time": "Date",
    "time_of_day": "Time",
    "time_zone": "TimeZone",
    "type": "Type",
    "status": "Status",
    "currency": "Currency",
    "amount": "Gross",
    "fee": "Fee",
    "net": "Net",
    "transaction_id": "Transaction ID",
    "payment_id": "Reference Txn ID",
}
# A payment that was reversed or refunded did succeed: the money goes back in a row of its own.
_STATUSES = {
    **dict.fromkeys(("completed", "reversed", "refunded", "partiallyrefunded"), "success"),
    **dict.fromkeys(("pending", "processing", "created", "unverified"), "pending"),
    **dict.fromkeys(("denied", "canceled", "voided", "expired", "removed"), "failed"),
}
_NOT_COUNTED = msg("rows that are pending or have failed, which are in no total")
_OWN_PURCHASES = msg("your own purchases and their refunds, which count as adjustments")


class PayPalActivity(Layout):
    provider = "PayPal"
    title = msg("PayPal's activity download")
    signature = tuple(_COLUMNS.values())
    columns: ClassVar = {ours: (theirs,) for ours, theirs in _COLUMNS.items()} | {
        "order_id": ("Invoice Number", "Invoice Number Text")
    }
    own_columns = (_IMPACT,)
    types: ClassVar = {
        Kind.PAYMENT: (
            *("General Payment", "Express Checkout Payment", "Website Payment", "Mobile Payment"),
            *("Subscription Payment", "PreApproved Payment Bill User Payment", "Donation Payment"),
            *("Direct Credit Card Payment", "Virtual Terminal Payment", "PayPal Here Payment"),
            "eBay Auction Payment",
        ),
        Kind.REFUND: ("Payment Refund",),
        Kind.CHARGEBACK: (
            *("Chargeback", "Chargeback Reversal", "Reimbursement of Chargeback"),
            *("Payment Reversal", "Instant Payment Review (IPR) reversal"),
        ),
        BalanceEntry.FEE: (
            *("Chargeback Fee", "Dispute Fee", "Payment Fee", "Partner Fee", "Fee Reversal"),
            *("Fee Refund", "General NonPayment Related Fee", "Fee for Mass Pay request"),
            *("Web Site Payment Pro Account Monthly Fee", "Bank Return Fee"),
        ),
        BalanceEntry.RESERVE: (
            "Hold on Balance for Dispute Investigation",
            "Cancellation of Hold for Dispute Resolution",
            *("General Account Hold", "Reversal of General Account Hold"),
            *("Account Hold for Open Authorization", "Account Hold for ACH deposit"),
            *("Hold on Available Balance", "General Hold", "General Hold Release"),
            *("Reserve Hold", "Reserve Release", "Payment Hold", "Payment Release"),
            *("Payment Review Hold", "Payment Review Release"),
        ),
        BalanceEntry.CONVERSION: (
            *("General Currency Conversion", "User Initiated Currency Conversion"),
            "Conversion to Cover Negative Balance",
        ),
        BalanceEntry.ADJUSTMENT: (
            *("General Account Adjustment", "General Account Correction", "General Bonus"),
            *("Bank Deposit to PP Account", "General Credit Card Deposit", "Mass Pay Payment"),
            *("General PayPal Debit Card Transaction", "Postage Payment"),
            "Tax collected by Partner",
        ),
        BalanceEntry.SETTLEMENT: (
            *("General Withdrawal", "General Withdrawal - Bank Account", "Auto-sweep"),
            *("User Initiated Withdrawal", "Reversal of ACH Withdrawal Transaction"),
        ),
        _MEMO: (
            *("General Authorization", "ReAuthorization", "Void of Authorization"),
            *("Shopping Cart Item", "Order"),
        ),
    }

    def __init__(self, header: Header) -> None:
        super().__init__(header)
        self._parents: dict[str | None, str] | None = None

    def knows_status(self, word: str) -> bool:
        return name_key(word) in _STATUSES

    def why_skipped(self, row: FileRow) -> Message | None:
        if _MEMO in (name_key(row.word(_IMPACT) or ""), self._kind_of(row)):
            return msg("rows that do not change the balance")
        return None

    def movement(self, row: FileRow, kind: str) -> Movement:
        currency = row.currency()
        gross, net = required_amount(row, "amount", currency), row.amount("net", currency)
        fee = ZERO - (row.amount("fee", currency) or ZERO) if net is None else gross - net
        movement = Movement(
            kind, row.id("transaction_id"), Money(gross, currency), Money(fee, currency)
        )
        if (kind == Kind.PAYMENT and gross < 0) or (kind == Kind.REFUND and gross > 0):
            movement.kind, movement.caveat = BalanceEntry.ADJUSTMENT, _OWN_PURCHASES
        elif kind == Kind.REFUND:
            movement.payment_id = row.id("payment_id")
        elif kind == Kind.CHARGEBACK:
            movement.payment_id = self._disputed_payment(row)
            movement.id = movement.payment_id or movement.id
        # A hold stays "Pending" for good, and so may a withdrawal, although the balance has moved.
        has_moved = kind in (BalanceEntry.RESERVE, Kind.CHARGEBACK) or _IMPACT in row.cells
        if movement.kind in (Kind.PAYMENT, Kind.REFUND) or not has_moved:
            word = row.need("status", row.word("status"))
            movement.status = _STATUSES.get(name_key(word), word)
        if movement.status in ("pending", "failed"):
            movement.fee, movement.caveat = None, _NOT_COUNTED
        return movement

    def _kind_of(self, row: FileRow) -> str | None:
        return self.kinds.get(name_key(row.word("type") or ""))

    def _disputed_payment(self, row: FileRow) -> str | None:
        """A row may name the hold or the chargeback before it, which then names the payment."""
        if self._parents is None:
            self._parents = self._read_parents(row.reader)
        payment_id, seen = row.id("payment_id"), set()
        while payment_id in self._parents and payment_id not in seen:
            seen.add(payment_id)
            payment_id = self._parents[payment_id]
        return payment_id

    def _read_parents(self, reader: FileReader) -> dict[str | None, str]:
        return {
            own: parent
            for row in reader.rows()
            if self._kind_of(row) in (Kind.CHARGEBACK, BalanceEntry.RESERVE)
            and (own := row.id("transaction_id"))
            and (parent := row.id("payment_id"))
        }
