"""How the state of some subjects differs before and after a trial, in words."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, Connection, select

from services.domain.findings import CaseKind
from services.domain.objects import Ref
from services.domain.text import Message, msg
from services.state.cases.model import CaseState
from services.state.deliveries.model import State as DeliveryState
from services.store.rows import AnyRow, of_account, where_in
from services.store.subjects import ORDER
from services.store.tables.cases import cases
from services.store.tables.comparisons import comparisons, mismatches
from services.store.tables.onward import onward
from services.store.tables.state import deliveries, objects

_WRONG_MONEY = {CaseKind.AMOUNT_MISMATCH, CaseKind.CURRENCY_MISMATCH}
# The preview shows one sentence for each count that is not zero, in this order.
_SENTENCES = {
    "orders added": msg("Orders that would be added: {count}."),
    "orders changed": msg("Orders whose status, amounts or dates would change: {count}."),
    "orders gone": msg("Orders that would no longer count: {count}."),
    "objects added": msg("Payments and other movements that would be added: {count}."),
    "objects changed": msg("Payments and other movements that would change: {count}."),
    "objects gone": msg("Payments and other movements that would no longer count: {count}."),
    "deliveries added": msg("Deliveries that would be added: {count}."),
    "deliveries changed": msg("Deliveries whose state would change: {count}."),
    "deliveries gone": msg("Deliveries that would no longer count: {count}."),
    "failed": msg("Deliveries that would show as finally failed: {count}."),
    "waiting": msg("Differences that would wait before they become exceptions: {count}."),
    "opened": msg("Exceptions that would open: {count}."),
    "closed": msg("Exceptions that would close: {count}."),
    "sent": msg("Messages that would go to the shop, and cannot be taken back: {count}."),
}


@dataclass(frozen=True)
class State:
    """The parts of the state that a preview compares before and after."""

    orders: Mapping[str, tuple[Any, ...]]
    objects: Mapping[tuple[str, str], tuple[Any, ...]]
    deliveries: Mapping[tuple[str, str, str], str]
    # Orders for which the provider has confirmed money, and those in which its amount differs.
    paid: set[str]
    wrong_money: set[str]
    waiting: set[str]
    open_cases: set[str]
    messages: set[str]


def read_state(connection: Connection, account: str, subjects: Collection[Ref]) -> State:
    def rows(key: Column[Any], values: set[str], names: str) -> Iterator[AnyRow]:
        query = select(*(key.table.c[name] for name in names.split()))
        return where_in(connection, query.where(of_account(key.table, account)), key, values)

    keys = {subject.id for subject in subjects if subject.kind == ORDER}
    ids = {subject.id for subject in subjects if subject.kind != ORDER}
    compared = list(
        rows(
            comparisons.c.key,
            keys,
            "key shop_status amount currency refunded created_at paid_at taken waiting",
        )
    )
    known = rows(objects.c.object_id, ids, "kind object_id status amount currency details")
    sent = rows(deliveries.c.object_id, ids, "kind object_id slot state")
    differing = rows(mismatches.c.key, keys, "key kind")
    found = rows(cases.c.subject_key, keys | ids, "subject_kind subject_key id state")
    told = (*rows(onward.c.order_id, keys, "id"), *rows(onward.c.object_id, ids, "id"))
    return State(
        orders={row.key: row[1:7] for row in compared if row.shop_status},
        objects={row[:2]: row[2:] for row in known if row[:2] in subjects},
        deliveries={row[:3]: row.state for row in sent if row[:2] in subjects},
        paid={row.key for row in compared if row.shop_status and row.taken is not None},
        wrong_money={row.key for row in differing if row.kind in _WRONG_MONEY},
        waiting={row.key for row in compared if row.waiting},
        open_cases={r.id for r in found if r[:2] in subjects and r.state != CaseState.RESOLVED},
        messages={row.id for row in told},
    )


class Changes:
    def __init__(self) -> None:
        self._counts = Counter[str]()

    def add(self, before: State, after: State) -> None:
        for name in ("orders", "objects", "deliveries"):
            old, new = getattr(before, name), getattr(after, name)
            self._counts[f"{name} added"] += len(new.keys() - old.keys())
            self._counts[f"{name} changed"] += sum(
                old[k] != new[k] for k in old.keys() & new.keys()
            )
            self._counts[f"{name} gone"] += len(old.keys() - new.keys())
        self._counts.update(
            failed=sum(
                before.deliveries.get(key) != state == DeliveryState.FAILED
                for key, state in after.deliveries.items()
            ),
            paid=len(after.paid | after.wrong_money),
            wrong_money=len(after.wrong_money),
            newly_wrong=len(after.wrong_money - before.wrong_money),
            waiting=len(after.waiting - before.waiting),
            opened=len(after.open_cases - before.open_cases),
            closed=len(before.open_cases - after.open_cases),
            sent=len(after.messages - before.messages),
        )

    def describe(self) -> list[Message]:
        counted = [
            Message(sentence.template, {"count": f"{self._counts[name]:,}"})
            for name, sentence in _SENTENCES.items()
            if self._counts[name]
        ]
        return [self._wrong_money(), *counted] if self._counts["newly_wrong"] else counted

    def _wrong_money(self) -> Message:
        wrong, paid = self._counts["wrong_money"], self._counts["paid"]
        if wrong == paid > 1:
            return msg(
                "All {count} amounts differ from what the provider confirmed.", count=f"{wrong:,}"
            )
        return msg(
            "Amounts that differ from what the provider confirmed: {count} of {total}.",
            count=f"{wrong:,}",
            total=f"{paid:,}",
        )
