"""A provider's transaction or settlement export. No provider publishes its columns."""

from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime

from services.domain.actors import Role
from services.domain.money import amount_text
from services.domain.objects import OF_A_PAYMENT, Kind, Phase, Snapshot
from services.domain.text import Message, msg
from services.imports.cells import name_key, shown
from services.imports.headers import Column
from services.imports.kinds import ImportKind
from services.imports.reading import Row, read_currency
from services.providers.base import Provider
from services.store.batches import Source
from services.store.bodies import snapshot_values
from services.store.keyring import Keyring
from services.store.rows import Values
from services.store.tables.facts import observations

_KIND_WORDS = {
    Kind.PAYMENT: "payment pay sale charge capture purchase 決済 支払い 売上",
    Kind.REFUND: "refund 返金 払い戻し",
    Kind.CHARGEBACK: "chargeback dispute チャージバック",
    Kind.TRANSFER: "transfer 振替",
    Kind.PAYOUT: "payout",
}
_PHASE_WORDS = {
    Phase.SUCCEEDED: "success successful succeeded paid completed complete settled captured "
    "refunded partiallyrefunded 成功 完了",
    Phase.FAILED: "failed failure declined closed cancelled canceled expired 失敗 キャンセル",
    Phase.PENDING: "pending processing inprogress 処理中 保留中",
    Phase.AUTHORISED: "authorised authorized",
    Phase.REVERSED: "reversed",
    Phase.WON: "won",
    Phase.LOST: "lost",
    Phase.UNDER_REVIEW: "underreview",
}
_KINDS = {word: kind for kind, words in _KIND_WORDS.items() for word in words.split()}
_PHASES = {word: phase for phase, words in _PHASE_WORDS.items() for word in words.split()}


class Statement(ImportKind[Snapshot]):
    title = msg("Provider statement")
    source = Source.STATEMENT
    role = Role.FINANCE
    table = observations
    time_columns = ("time",)
    amount_columns = ("amount", "fee")
    columns = (
        Column(
            "transaction_id",
            msg("Transaction id"),
            ("acquiringOrderId", "orderNo", "id"),
            required=True,
        ),
        Column("type", msg("Type"), ("Transaction type", "kind")),
        Column("status", msg("Status"), ("orderStatus", "Transaction status")),
        Column(
            "amount",
            msg("Amount before fees"),
            ("orderAmount", "Gross", "Gross amount"),
            required=True,
        ),
        Column("currency", msg("Currency"), ("orderCurrency",)),
        Column(
            "time",
            msg("Time"),
            (
                "Transaction time",
                "Completed at",
                "Paid at",
                "Transaction date",
                "Date",
                "Created at",
            ),
            required=True,
        ),
        Column("order_id", msg("Order id"), ("merchantOrderId",)),
        Column("request_id", msg("Request id"), ("paymentRequestId",)),
        Column(
            "payment_id", msg("Original payment id"), ("Original payment id", "originalOrderId")
        ),
        Column("fee", msg("Fee"), ("Fee amount", "Fees")),
        Column("fee_currency", msg("Fee currency")),
        Column("user_id", msg("User id")),
        Column("direction", msg("Direction")),
    )

    def __init__(self, provider: Provider) -> None:
        super().__init__(provider)
        self._first_fee: tuple[int, bool] | None = None

    def record(self, row: Row) -> Snapshot | Message:
        kind = self._kind(row)
        if kind == Kind.PAYOUT:
            return msg("payouts, which are neither takings nor refunds")
        status = self._status(row, kind)
        if status is None:
            return msg("chargebacks with no status, which only an inquiry can tell")
        object_id = row.need("transaction_id", row.id("transaction_id"))
        currency = row.currency()
        amount = row.need("amount", row.amount("amount", currency))
        if amount < 0 and kind == Kind.PAYMENT:
            raise row.error(
                "amount", msg("a payment cannot be negative. Mark refunds in a type column")
            )
        is_order = self.provider.order_id_is_object_id
        direction = row.word("direction") if kind == Kind.TRANSFER else None
        return Snapshot(
            kind=kind,
            object_id=object_id,
            status=status,
            amount=abs(amount),
            currency=currency,
            order_id=object_id if is_order else row.id("order_id"),
            # On a refund's row, it might be the payment's request id or the refund's.
            request_id=None if kind in OF_A_PAYMENT else row.id("request_id"),
            payment_id=row.id("payment_id") if kind in OF_A_PAYMENT else None,
            user_id=row.id("user_id"),
            direction=direction and direction.upper(),
            changed_at=row.need("time", row.time("time")),
            details=self._fee(row, currency),
        )

    def terms(self, record: Snapshot) -> tuple[str, Hashable]:
        return f"{record.kind} {record.object_id}", (record.status, record.amount, record.currency)

    def values(
        self, keyring: Keyring, as_of: datetime, records: Iterable[Snapshot]
    ) -> Iterator[Values]:
        said = {
            "source": self.source.value,
            "outcome": "found",
            "asked_at": as_of,
            "observed_at": as_of,
        }
        return (snapshot_values(keyring, snapshot) | said for snapshot in records)

    def _kind(self, row: Row) -> str:
        takes = str(self.provider.takes)
        if "type" not in row.reader.mapping:
            return takes
        word = row.need("type", row.word("type"))
        kind = _KINDS.get(name_key(word))
        known = [takes, *(sorted(OF_A_PAYMENT) if takes == Kind.PAYMENT else ()), Kind.PAYOUT]
        if kind is None or kind not in known:
            reason = msg("{value} is not one of {known}", value=shown(word), known=", ".join(known))
            raise row.error("type", reason)
        return kind.value

    def _status(self, row: Row, kind: str) -> str | None:
        """A row with no status is money that moved. That does not tell how a dispute stands."""
        word = row.word("status") or "success"
        own = "_".join(word.upper().replace("-", " ").split())
        # On a statement, "settled" tells of the money, whatever it means for a case.
        everyday = _PHASES.get(name_key(word))
        if kind == Kind.CHARGEBACK and everyday in (Phase.SUCCEEDED, Phase.PENDING):
            return None
        if self.provider.phase(kind, own) is not Phase.UNKNOWN:
            return own
        if everyday and (status := self.provider.status_for(kind, everyday)):
            return status
        raise row.error(
            "status",
            msg(
                "{value} is neither one of {provider}'s statuses for a {kind}, nor a word such as "
                "success, pending or failed",
                value=shown(word),
                provider=self.provider.title,
                kind=kind,
            ),
        )

    def _fee(self, row: Row, currency: str) -> dict[str, str]:
        currency = row.read("fee_currency", read_currency) or currency
        fee = row.amount("fee", currency)
        if fee is None:
            return {}
        if fee:
            first_row, negative = self._first_fee = self._first_fee or (row.number, fee < 0)
            if negative != (fee < 0):
                raise row.error(
                    "fee",
                    msg(
                        "its sign differs from that in row {row}, so one of the two fees was given "
                        "back, which cannot be recorded. Correct it, or leave out the fee column",
                        row=first_row,
                    ),
                )
        return {"fee_amount": amount_text(abs(fee), currency), "fee_currency": currency}
