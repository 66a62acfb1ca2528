"""Loads what is known about a case. A person sees it, and a decision keeps a copy."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from services.core.desk import Desk
from services.domain.money import Money, money
from services.domain.objects import CLOSED, Kind, Phase, Ref
from services.state.cases.model import Awaits, Case
from services.state.cases.records import cases_by
from services.state.objects.state import ObjectState, load_objects
from services.state.outbox.hold_queries import Hold, holds_around, never_emitted
from services.state.reconciliation.ledger import Ledger
from services.state.reconciliation.model import Comparison, Sides
from services.state.reconciliation.payment_money import Amounts, standing_disputes
from services.state.reconciliation.queries import load_comparison
from services.state.reconciliation.sides import load_sides
from services.store.dirty import ORDER
from services.workflows.decisions.model import Decision
from services.workflows.decisions.queries import decision_on


@dataclass(frozen=True)
class CaseContext:
    case: Case
    state: ObjectState | None
    comparison: Comparison | None
    sides: Sides
    ledger: Ledger
    # The case's payment, with any others that pay its order together with it.
    parts: list[ObjectState]
    # Every hold on the payments that the case holds or names.
    holds: list[Hold]
    # Those of `parts` that the shop has not been told of, and that nothing holds.
    unannounced: list[Ref]
    # The other cases about the same payment.
    siblings: list[Case]
    # The refund that awaits approval.
    proposal: Decision | None

    @property
    def following(self) -> list[ObjectState]:
        """The refunds and chargebacks of `parts`."""
        ids = {(part.account, part.object_id) for part in self.parts if part.kind == Kind.PAYMENT}
        states = (*self.sides.refunds, *self.sides.disputes)
        return [state for state in states if (state.account, state.payment_id) in ids]

    @property
    def open_disputes(self) -> list[str]:
        disputes = (state for state in self.following if state.kind == Kind.CHARGEBACK)
        return sorted(state.object_id for state in disputes if state.phase not in CLOSED)

    @property
    def lost_disputes(self) -> list[str]:
        standing = standing_disputes(self.following)
        return sorted(state.object_id for state in standing if state.phase == Phase.LOST)

    @property
    def ordered(self) -> Money | None:
        return money(self.comparison.amount, self.comparison.currency) if self.comparison else None

    @property
    def amounts(self) -> Amounts:
        return self.ledger.total(self.parts)

    @property
    def paid(self) -> Money | None:
        """The total that all of `parts` have paid."""
        if len(self.parts) > 1:
            return money(self.amounts.captured, self.parts[0].currency)
        return self.state.money if self.state else None

    @property
    def held(self) -> list[Hold]:
        """The holds that wait for this case."""
        return [hold for hold in self.holds if hold.case_id == self.case.id]

    def with_accounts(self, payments: Collection[Ref]) -> set[tuple[str, Ref]]:
        """Pairs these held payments or parts with their accounts."""
        known = {(each.account, each.ref) for each in self.parts}
        known |= {(hold.account, hold.ref) for hold in self.held}
        return {(account, ref) for account, ref in known if ref in payments}

    def values(self) -> dict[str, str | Money | datetime]:
        state, comparison = self.state, self.comparison
        currency, amounts = state.currency if state else None, self.amounts
        values: dict[str, str | Money | datetime | None] = {
            "order": self.case.order_id,
            "shop_status": comparison.shop_status if comparison else None,
            "ordered": self.ordered,
            "object": self.case.object_id,
            "request": state.request_id if state else None,
            "amount": state.money if state else None,
            "paid_in_parts": self.paid if len(self.parts) > 1 else None,
            "notified_status": state.notified_status if state else None,
            "provider_status": self._provider_status(),
            "answered_at": answered.answered_at if (answered := state or comparison) else None,
            "refunded": money(amounts.refunded or None, currency),
            "lost": money(amounts.lost or None, currency),
            "open_disputes": ", ".join(self.open_disputes),
        }
        return {name: value for name, value in values.items() if value}

    def snapshot(self) -> dict[str, str]:
        return {"summary": str(self.case.summary)} | {
            name: value.isoformat() if isinstance(value, datetime) else str(value)
            for name, value in self.values().items()
        }

    def _provider_status(self) -> str | None:
        if self.state and not self.state.not_found:
            return self.state.provider_status
        return self.comparison.provider_status if self.comparison else None


def context_of(desk: Desk, case: Case) -> CaseContext:
    with desk.db.read() as connection:
        return load_context(desk, connection, case)


def load_context(desk: Desk, connection: Connection, case: Case) -> CaseContext:
    account, ref = case.account, case.about or case.subject
    state = load_objects(connection, account, {ref}).get(ref)
    key = case.subject_key if case.subject_kind == ORDER else state and state.comparison
    sides = Sides(key or "")
    if key and account in desk.accounts:
        (sides,) = load_sides(desk, connection, account, [key])
    ledger = Ledger.of(sides)
    parts = [] if state is None else ledger.paying if state in ledger.paying else [state]
    about_it = cases_by(connection, account, "object_id", {case.object_id or ""})
    is_proposed = case.awaits == Awaits.APPROVAL
    return CaseContext(
        case,
        state,
        load_comparison(connection, account, key) if key else None,
        sides,
        ledger,
        parts,
        holds_around(connection, case),
        [ref for part in parts for ref in never_emitted(connection, part.account, [part.ref])],
        [other for other in about_it if other.id != case.id],
        decision_on(connection, case.id, case.version - 1) if is_proposed else None,
    )
