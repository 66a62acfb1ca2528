"""Choosing deliveries by how they stand at a time."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Table, and_, case, false, literal_column, true

from services.state.deliveries.model import Basis, State
from services.state.deliveries.rollup import quarter_of
from services.store.rows import of_account
from services.store.tables.deliveries import delivered_counts
from services.store.tables.state import deliveries, objects

# Spelt out, as a partial index is not used for a bound value.
UNDELIVERED = deliveries.c.state != literal_column("'delivered'")
# Nothing but refused requests speaks of it.
ONLY_CLAIMED = and_(deliveries.c.basis == Basis.OBSERVED, ~deliveries.c.recovered)
OF_ITS_OBJECT = and_(*(deliveries.c[key.name] == key for key in objects.primary_key))


def state_at(at: datetime) -> ColumnElement[str]:
    return case((deliveries.c.fails_at <= at, State.FAILED.value), else_=deliveries.c.state)


@dataclass(frozen=True)
class DeliveryFilter:
    """No states means all. Times count from the start of their quarter of an hour."""

    states: tuple[str, ...] = ()
    event_type: str | None = None
    account: str | None = None
    basis: str | None = None
    start: datetime | None = None
    end: datetime | None = None

    @property
    def has_delivered(self) -> bool:
        wanted = not self.states or State.DELIVERED in self.states
        return wanted and self.basis in {None, Basis.OBSERVED}

    def rows(self, at: datetime) -> ColumnElement[bool]:
        return and_(
            true() if self.has_delivered else UNDELIVERED,
            state_at(at).in_(self.states) if self.states else true(),
            deliveries.c.basis == self.basis if self.basis else true(),
            self._scope(deliveries, deliveries.c.started_at),
        )

    def counts(self) -> ColumnElement[bool]:
        scope = self._scope(delivered_counts, delivered_counts.c.quarter)
        return scope if self.has_delivered else false()

    def _scope(self, table: Table, time: ColumnElement[datetime]) -> ColumnElement[bool]:
        return and_(
            table.c.event_type == self.event_type if self.event_type else true(),
            of_account(table, self.account) if self.account else true(),
            time >= quarter_of(self.start) if self.start else true(),
            time < quarter_of(self.end) if self.end else true(),
        )
