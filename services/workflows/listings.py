"""Streams the rows of `paydesk list`. Their keys are released: scripts rely on them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from sqlalchemy import Connection, select

from services.core.desk import Desk
from services.domain.money import amount_text
from services.domain.objects import EVIDENCE_DUE, Kind, Ref
from services.receiver.queries import events_query
from services.state.chargebacks.board import submitted_chargebacks
from services.state.deliveries.model import Basis, State
from services.state.deliveries.queries import deliveries_query
from services.state.objects.settlements import result_of
from services.state.objects.state import load_objects, objects_query
from services.state.outbox.queries import OnwardFilter, onward_query
from services.state.subscriptions.model import SubscriptionRow
from services.state.subscriptions.rules import judge_subscriptions, row_of
from services.store.rows import AnySelect, chunks
from services.store.seals import altered
from services.store.tables.cases import cases, decisions
from services.store.tables.comparisons import comparisons, mismatches
from services.store.tables.state import settlements
from services.store.texts import load_texts
from services.workflows.imports.past import import_rows

ListedRow = dict[str, Any]

_OBJECT = "account id=object_id status amount currency order_id"
_CERTAINTY = "confirmed contested not_found source happened_at"

_BILLING = (
    "failed_periods",
    "dunning",
    "standing",
    "as_of",
    "check_failure",
    "doubt",
    "next_attempt_at",
    "ends_at",
)

Listing = Callable[[Desk, Connection, datetime], Iterator[ListedRow]]


def _pick(connection: Connection, query: AnySelect, keys: str) -> Iterator[ListedRow]:
    """`keys` lists names, each as `key` or `key=column`."""
    names = [(key.partition("=")[0], key.rpartition("=")[2]) for key in keys.split()]
    for found in connection.execute(query.execution_options(yield_per=1000)).mappings():
        yield {
            key: amount_text(value, found["currency"]) if isinstance(value, Decimal) else value
            for key, column in names
            for value in [found[column]]
        }


def _objects(
    kind: Kind, extra: str, _: Desk, connection: Connection, at: datetime
) -> Iterator[ListedRow]:
    return _pick(connection, objects_query(kind), f"{_OBJECT} {extra} {_CERTAINTY}")


def _deliveries(_: Desk, connection: Connection, at: datetime) -> Iterator[ListedRow]:
    keys = (
        "account event_type object_id status state basis estimated attempts next_retry_at "
        "recovered stored started_at fails_at"
    )
    for row in _pick(connection, deliveries_query(at), keys):
        yield {"direction": "inbound"} | row
    keys = (
        "account event_type object_id status state attempts next_retry_at started_at=queued_at "
        "fails_at=gives_up_at"
    )
    exact = {"basis": Basis.OBSERVED.value, "estimated": False, "recovered": False, "stored": True}
    for row in _pick(connection, onward_query(OnwardFilter()), keys):
        if row["state"] != State.RETRYING:
            row["fails_at"] = None
        yield {"direction": "onward"} | row | exact


def _subscriptions(desk: Desk, connection: Connection, at: datetime) -> Iterator[ListedRow]:
    """Judges dunning again, because `at` and the policy may differ from the stored state's."""
    for rows in chunks(_objects(Kind.SUBSCRIPTION, "period", desk, connection, at), 500):
        judged = _judged(desk, connection, rows, at)
        for row in rows:
            billing = judged.get((row["account"], row["id"]))
            yield row | {name: billing and getattr(billing, name) for name in _BILLING}


def _judged(
    desk: Desk, connection: Connection, rows: Sequence[ListedRow], at: datetime
) -> dict[tuple[str, str], SubscriptionRow]:
    """Skips accounts that were removed from the configuration, as they have no policy."""
    judged = {}
    for account, provider in desk.accounts.items():
        refs = {Ref(Kind.SUBSCRIPTION, row["id"]) for row in rows if row["account"] == account}
        states = list(load_objects(connection, account, refs).values())
        for subscription in judge_subscriptions(connection, provider, states, at):
            judged[account, subscription.state.object_id] = row_of(subscription)
    return judged


def _events(_: Desk, connection: Connection, at: datetime) -> Iterator[ListedRow]:
    keys = "account type object_id status receipts bodies received_at trust signer problem"
    return _pick(connection, events_query(), keys)


def _payments(desk: Desk, connection: Connection, at: datetime) -> Iterator[ListedRow]:
    keys = "request_id subscription_id period reason_code reason"
    for rows in chunks(_objects(Kind.PAYMENT, keys, desk, connection, at), 1000):
        texts = load_texts(connection, desk.keyring, (row["reason"] for row in rows))
        yield from (row | {"reason": texts.get(row["reason"])} for row in rows)


def _chargebacks(desk: Desk, connection: Connection, at: datetime) -> Iterator[ListedRow]:
    submitted = set(submitted_chargebacks(desk))
    for row in _objects(Kind.CHARGEBACK, "payment_id due_at phase", desk, connection, at):
        row["submitted"] = (row["account"], row["id"]) in submitted
        needs_evidence = row.pop("phase") in EVIDENCE_DUE
        overdue = needs_evidence and row["due_at"] and row["due_at"] <= at
        yield row | {"needs_evidence": needs_evidence, "overdue": overdue}


def _settlements(_: Desk, connection: Connection, at: datetime) -> Iterator[ListedRow]:
    query = select(settlements).order_by(settlements.c.sent_at.desc(), settlements.c.id)
    keys = "account id amount currency phase sent_at arrives_at reason_code"
    for row in _pick(connection, query, keys):
        result = result_of(row.pop("phase"), row["arrives_at"], at)
        yield row | {"result": result.value}


def _orders(_: Desk, connection: Connection, at: datetime) -> Iterator[ListedRow]:
    query = select(comparisons).where(comparisons.c.shop_status.is_not(None))
    keys = (
        "account id=order_id status=shop_status amount currency result waiting reason "
        "object_id notified_status provider_status shop answered_at shop_as_of"
    )
    return _pick(connection, query.order_by(comparisons.c.happened_at.desc(), "key"), keys)


def _mismatches(_: Desk, connection: Connection, at: datetime) -> Iterator[ListedRow]:
    query = select(mismatches).filter_by(waiting=False).order_by("since", "key", "kind")
    return _pick(connection, query, "account kind order_id object_id amount currency since summary")


def _exceptions(_: Desk, connection: Connection, at: datetime) -> Iterator[ListedRow]:
    keys = (
        "account id version kind state order_id object_id amount currency due_at opened_at "
        "assignee summary"
    )
    return _pick(connection, select(cases).order_by("opened_at", "id"), keys)


def _decisions(desk: Desk, connection: Connection, at: datetime) -> Iterator[ListedRow]:
    keys = "account exception_id=case_id version action reason by proof at"
    for rows in chunks(_pick(connection, select(decisions).order_by("id"), keys), 1000):
        ids = {row["exception_id"] for row in rows}
        forged = altered(desk.keyring, connection, decisions.name, ids)
        yield from (row | {"altered": row["exception_id"] in forged} for row in rows)


LISTINGS: dict[str, Listing] = {
    "events": _events,
    "payments": _payments,
    "refunds": partial(_objects, Kind.REFUND, "request_id payment_id"),
    "transfers": partial(_objects, Kind.TRANSFER, "direction"),
    "reversals": partial(_objects, Kind.REVERSAL, "direction"),
    "subscriptions": _subscriptions,
    "chargebacks": _chargebacks,
    "tokens": partial(_objects, Kind.TOKEN, ""),
    "payouts": partial(_objects, Kind.PAYOUT, "request_id"),
    "settlements": _settlements,
    "warnings": partial(_objects, Kind.WARNING, "details"),
    "orders": _orders,
    "deliveries": _deliveries,
    "mismatches": _mismatches,
    "exceptions": _exceptions,
    "decisions": _decisions,
    "imports": import_rows,
}


def list_rows(desk: Desk, what: str, at: datetime | None = None) -> Iterator[ListedRow]:
    with desk.db.read() as connection:
        yield from LISTINGS[what](desk, connection, at or desk.clock())
