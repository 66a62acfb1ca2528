"""The shop's orders: paydesk's own columns, and those of WooCommerce's exports."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import ClassVar

from services.core.desk import Desk
from services.domain.actors import Role
from services.domain.errors import InputError
from services.domain.money import parse_amount
from services.domain.orders import DELETED, PAID, UNPAID, OrderRecord
from services.domain.text import Message, msg
from services.store.facts.batches import Source
from services.store.keyring import Keyring
from services.store.rows import Values, as_values
from services.store.tables.facts import order_records
from services.workflows.imports import analytics
from services.workflows.imports.cells import Cell, name_key, shown
from services.workflows.imports.headers import Column, Header
from services.workflows.imports.kinds import ImportKind
from services.workflows.imports.options import ImportOptions
from services.workflows.imports.reading import Row

_NET_SALES = frozenset(map(name_key, analytics.NET_SALES))
_OF_AN_ATTEMPT = ("payment_request_id", "transaction_id", "refund_request_id")
_OUR_STATUSES = PAID | UNPAID
_UNKNOWN_WORDS_SHOWN = 10
_REFUND_LIST = "refund_items"
_LISTED_AMOUNT = re.compile(r"(?:^|[;|])amount:([^|;]*)")

_LABELS = {
    "pending": ("Pending payment", "支払い待ち"),
    "processing": ("処理中",),
    "on-hold": ("保留中",),
    "completed": ("完了",),
    "cancelled": ("Canceled", "キャンセル"),
    "refunded": ("払い戻し",),
    "failed": ("失敗",),
    "checkout-draft": ("Draft", "下書き"),
}
_SLUGS = {
    name_key(word): slug
    for slug in _OUR_STATUSES
    for word in (slug, f"wc-{slug}", *_LABELS.get(slug, ()))
}


class Orders(ImportKind[OrderRecord]):
    title = msg("Orders")
    source = Source.ORDERS_FILE
    role = Role.FINANCE
    table = order_records
    time_columns = ("created_at", "paid_at", "refunded_at")
    amount_columns = ("amount", "refunded")
    repeats_rows = True
    word_columns: ClassVar = {"status": "status"}
    columns = (
        Column(
            "order_id",
            msg("Order id"),
            ("merchantOrderId", "orderNo", "注文 ID", "Order Number", "Order #", "注文番号"),
            required=True,
        ),
        Column(
            "status",
            msg("Status"),
            ("Order Status", "Financial Status", "注文ステータス", "対応状況(名称)", "ステータス"),
            required=True,
        ),
        Column(
            "amount",
            msg("Amount"),
            ("Order Total Amount", "order_total", "注文金額合計", "支払合計", *analytics.TOTAL),
            required=True,
        ),
        Column("currency", msg("Currency"), ("order_currency", "通貨")),
        Column(
            "created_at",
            msg("Created at"),
            ("Order Date", "注文日", "受注日", "Date", "日付"),
            required=True,
        ),
        Column("payment_request_id", msg("Payment request id")),
        Column("transaction_id", msg("Transaction id"), ("トランザクション ID",)),
        Column("paid_at", msg("Paid at"), ("Paid Date", "決済日", "入金日")),
        Column(
            "payment_method",
            msg("Payment method"),
            ("Payment Method Title", "決済方法名", "決済方法", "支払方法(名称)"),
        ),
        Column(
            "refunded",
            msg("Refunded total"),
            ("Order Refund Amount", "Refunded Amount", "注文払戻合計", _REFUND_LIST),
        ),
        Column("refunded_at", msg("Refunded at")),
        Column("refund_request_id", msg("Refund request id")),
        Column("user_id", msg("User id")),
        Column("direction", msg("Direction")),
    )

    def check_columns(
        self, header: Header, mapping: Mapping[str, str], options: ImportOptions
    ) -> None:
        candidates = [mapping["amount"]] if "amount" in mapping else header.names
        if net := [name for name in candidates if name_key(name) in _NET_SALES]:
            raise InputError(
                "{column} is the total minus tax and shipping, not the amount charged. "
                "Export the orders with their order total.",
                column=repr(net[0]),
            )
        super().check_columns(header, mapping, options)

    def our_words(self, option: str) -> Sequence[str]:
        return ["paid", "unpaid", *sorted(_OUR_STATUSES - {"paid", "unpaid", DELETED})]

    def knows_word(self, option: str, word: str) -> bool:
        return name_key(word) in _SLUGS

    def fill_in(self, row: Row, above: Mapping[str, Cell]) -> None:
        """Some exports give the order's columns only on its first item's row."""
        cells, order_id = row.cells, above.get("order_id")
        if "status" in cells or "amount" in cells or cells.get("order_id", order_id) != order_id:
            return
        own_attempt = not cells.keys().isdisjoint(_OF_AN_ATTEMPT)
        inherited = {n: c for n, c in above.items() if not (own_attempt and n in _OF_AN_ATTEMPT)}
        row.cells = inherited | cells

    def record(self, row: Row) -> OrderRecord | Message:
        order_id = row.need("order_id", row.id("order_id"))
        currency = row.currency()
        if not analytics.is_analytics(row):
            amount, refunded = row.need("amount", row.amount("amount", currency)), None
        elif totals := analytics.read_totals(row, currency):
            amount, refunded = totals
        else:
            return msg("refund rows, whose date is not the order's")
        if amount < 0:
            raise row.error("amount", msg("an order's amount cannot be negative"))
        direction = row.word("direction")
        return OrderRecord(
            order_id=order_id,
            status=order_status(row.need("status", row.word("status"))),
            amount=amount,
            currency=currency,
            created_at=row.need("created_at", row.time("created_at")),
            payment_request_id=row.id("payment_request_id"),
            transaction_id=row.id("transaction_id"),
            paid_at=row.time_if_any("paid_at"),
            payment_method=row.word("payment_method"),
            refunded=refunded or _refunded(row, currency),
            refunded_at=row.time_if_any("refunded_at"),
            refund_request_id=row.id("refund_request_id"),
            user_id=row.id("user_id"),
            direction=direction and direction.upper(),
            shop=self.options.shop,
        )

    def inspect(
        self, desk: Desk, records: Iterable[OrderRecord], notes: list[Message]
    ) -> Iterator[OrderRecord]:
        unknown: dict[str, None] = {}
        for record in records:
            if record.status not in _OUR_STATUSES and len(unknown) < _UNKNOWN_WORDS_SHOWN:
                unknown[record.status] = None
            yield record
        if unknown:
            note = msg(
                "These statuses are read as neither paid nor unpaid: {words}. Say what they mean "
                "under Words (on the command line, --status THEIRS=OURS).",
                words=", ".join(map(shown, unknown)),
            )
            notes.append(note)

    def terms(self, record: OrderRecord) -> tuple[str, Hashable]:
        return record.order_id, (record.status, record.amount, record.currency)

    def values(
        self, keyring: Keyring, as_of: datetime, records: Iterable[OrderRecord]
    ) -> Iterator[Values]:
        return order_values(keyring, self.source, as_of, records)


def order_status(word: str) -> str:
    """WooCommerce's slug for a status or its label. An unknown word is kept."""
    return _SLUGS.get(name_key(word)) or word.lower().removeprefix("wc-")


def order_values(
    keyring: Keyring, source: Source, as_of: datetime, records: Iterable[OrderRecord]
) -> Iterator[Values]:
    for record in records:
        user_id = keyring.searchable(record.user_id)
        yield as_values(record, source=source.value, as_of=as_of, user_id=user_id)


def _refunded(row: Row, currency: str) -> Decimal | None:
    column = row.reader.mapping.get("refunded")
    if column is None:
        return None
    if name_key(column) == name_key(_REFUND_LIST):
        return row.read("refunded", _listed_refunds) or Decimal(0)
    return abs(row.amount("refunded", currency) or Decimal(0))


def _listed_refunds(cell: Cell) -> Decimal:
    amounts = _LISTED_AMOUNT.findall(str(cell))
    if not amounts:
        raise InputError("{value} lists no refund amount", value=shown(cell))
    return sum((abs(parse_amount(amount)) for amount in amounts), Decimal(0))
