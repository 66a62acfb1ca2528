"""What is known about a case: the state that a person sees, and a decision keeps."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from services.desk import Desk
from services.domain.money import Money, money
from services.domain.objects import CLOSED, Kind
from services.objects.state import ObjectState, load_objects
from services.reconciliation.model import Comparison
from services.reconciliation.queries import load_comparison
from services.review.model import Case
from services.review.refunds import following, refunded
from services.store.subjects import ORDER


@dataclass(frozen=True)
class Known:
    case: Case
    state: ObjectState | None
    comparison: Comparison | None
    # The refunds and chargebacks of the case's payment.
    following: list[ObjectState]

    @property
    def open_disputes(self) -> list[str]:
        disputes = (state for state in self.following if state.kind == Kind.CHARGEBACK)
        return sorted(state.object_id for state in disputes if state.phase not in CLOSED)

    @property
    def ordered(self) -> Money | None:
        return money(self.comparison.amount, self.comparison.currency) if self.comparison else None

    @property
    def refunded(self) -> Money | None:
        amount = refunded(self.following)
        return Money(amount, self.state.currency) if amount and self.state else None

    def values(self) -> dict[str, str | Money | datetime]:
        state, comparison = self.state, self.comparison
        values: dict[str, str | Money | datetime | None] = {
            "order": self.case.order_id,
            "shop_status": comparison.shop_status if comparison else None,
            "ordered": self.ordered,
            "object": self.case.object_id,
            "request": state.request_id if state else None,
            "amount": state.money if state else None,
            "notified_status": state.notified_status if state else None,
            "provider_status": self._provider_status(),
            "answered_at": answered.answered_at if (answered := state or comparison) else None,
            "refunded": self.refunded,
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


def known_about(desk: Desk, case: Case) -> Known:
    with desk.db.read() as connection:
        return load_known(connection, case)


def load_known(connection: Connection, case: Case) -> Known:
    ref = case.about or case.subject
    state = load_objects(connection, case.account, {ref}).get(ref)
    key = case.subject_key if case.subject_kind == ORDER else state and state.comparison
    return Known(
        case,
        state,
        load_comparison(connection, case.account, key) if key else None,
        following(connection, case.account, ref.id) if ref.kind == Kind.PAYMENT else [],
    )
