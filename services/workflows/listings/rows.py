"""Each listing, streamed."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from sqlalchemy import Connection, select

from services.core.desk import Desk
from services.domain.objects import EVIDENCE_DUE, Kind
from services.receiver.queries import events_query
from services.state.chargebacks.board import submitted_chargebacks
from services.store.rows import chunks
from services.store.seals import altered
from services.store.tables.comparisons import comparisons, mismatches
from services.store.tables.review import cases, decisions
from services.store.texts import load_texts
from services.workflows.imports.past import import_rows
from services.workflows.listings.deliveries import delivery_rows
from services.workflows.listings.picking import Row, object_rows, pick
from services.workflows.listings.subscriptions import subscription_rows

Listing = Callable[[Desk, Connection, datetime], Iterator[Row]]


def _events(_: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    keys = "account type object_id status receipts bodies received_at trust signer problem"
    return pick(connection, events_query(), keys)


def _payments(desk: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    keys = "request_id subscription_id period reason_code reason"
    for rows in chunks(object_rows(Kind.PAYMENT, keys, desk, connection, at), 1000):
        texts = load_texts(connection, desk.keyring, (row["reason"] for row in rows))
        yield from (row | {"reason": texts.get(row["reason"])} for row in rows)


def _chargebacks(desk: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    submitted = set(submitted_chargebacks(desk))
    for row in object_rows(Kind.CHARGEBACK, "payment_id due_at phase", desk, connection, at):
        row["submitted"] = (row["account"], row["id"]) in submitted
        needs_evidence = row.pop("phase") in EVIDENCE_DUE
        overdue = needs_evidence and row["due_at"] and row["due_at"] <= at
        yield row | {"needs_evidence": needs_evidence, "overdue": overdue}


def _orders(_: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    query = select(comparisons).where(comparisons.c.shop_status.is_not(None))
    keys = (
        "account id=order_id status=shop_status amount currency result waiting reason "
        "object_id notified_status provider_status shop answered_at shop_as_of"
    )
    return pick(connection, query.order_by(comparisons.c.happened_at.desc(), "key"), keys)


def _mismatches(_: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    query = select(mismatches).filter_by(waiting=False).order_by("since", "key", "kind")
    return pick(connection, query, "account kind order_id object_id amount currency since summary")


def _exceptions(_: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    keys = (
        "account id version kind state order_id object_id amount currency due_at opened_at "
        "assignee summary"
    )
    return pick(connection, select(cases).order_by("opened_at", "id"), keys)


def _decisions(desk: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    keys = "account exception_id=case_id version action reason by proof at"
    for rows in chunks(pick(connection, select(decisions).order_by("id"), keys), 1000):
        ids = {row["exception_id"] for row in rows}
        forged = altered(desk.keyring, connection, decisions.name, ids)
        yield from (row | {"altered": row["exception_id"] in forged} for row in rows)


LISTINGS: dict[str, Listing] = {
    "events": _events,
    "payments": _payments,
    "refunds": partial(object_rows, Kind.REFUND, "request_id payment_id"),
    "transfers": partial(object_rows, Kind.TRANSFER, "direction"),
    "reversals": partial(object_rows, Kind.REVERSAL, "direction"),
    "subscriptions": subscription_rows,
    "chargebacks": _chargebacks,
    "tokens": partial(object_rows, Kind.TOKEN, ""),
    "payouts": partial(object_rows, Kind.PAYOUT, "request_id"),
    "warnings": partial(object_rows, Kind.WARNING, "details"),
    "orders": _orders,
    "deliveries": delivery_rows,
    "mismatches": _mismatches,
    "exceptions": _exceptions,
    "decisions": _decisions,
    "imports": import_rows,
}


def list_rows(desk: Desk, what: str, at: datetime | None = None) -> Iterator[Row]:
    with desk.db.read() as connection:
        yield from LISTINGS[what](desk, connection, at or desk.clock())
