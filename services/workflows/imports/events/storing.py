"""Stores each earlier request once, and records which import brought it."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from services.core.desk import Desk
from services.domain.provenance import Origin
from services.receiver.admission import Arrival
from services.receiver.recording import record_arrivals
from services.store.facts.batches import Batch
from services.store.facts.filters import counting, receipt_counts
from services.store.rows import AnyRow, insert_new, where_in
from services.store.tables.facts import batches, events, receipts
from services.store.tables.imports import history_receipts


class HistoryStore:
    def __init__(self, desk: Desk, batch: Batch) -> None:
        self._desk, self._batch = desk, batch
        self.linked = 0
        same = select(batches.c.id).filter_by(
            account=batch.account, source=batch.source, digest=batch.digest
        )
        with desk.db.read() as connection:
            self._last_receipt = connection.scalar(select(func.max(receipts.c.id))) or 0
            self.is_repeat = connection.scalar(same.where(counting()).limit(1)) is not None

    def add(self, arrivals: Sequence[Arrival]) -> list[Arrival]:
        """Returns the arrivals that are new, or that only a withdrawn import had brought."""
        with self._desk.db.write() as connection:
            earlier = [r for r in _receipts_of(connection, arrivals) if r.id <= self._last_receipt]
            stored = {row[:4] for row in earlier}
            known = {row[:4] for row in earlier if row.counts}
            unstored = [arrival for arrival in arrivals if _key(arrival) not in stored]
            record_arrivals(connection, self._desk.keyring, unstored)
            new = [arrival for arrival in arrivals if _key(arrival) not in known]
            links = [
                {"batch_id": self._batch.id, "receipt_id": row.id}
                for row in _receipts_of(connection, new if self.is_repeat else arrivals)
                if row.origin == Origin.HISTORY
            ]
            self.linked += insert_new(connection, history_receipts, links)
        self._desk.db.give_way()
        return new


def _key(arrival: Arrival) -> tuple[object, ...]:
    """Two requests are the same if their account, body and time of receipt are the same."""
    return arrival.identity, arrival.provider.name, arrival.notification.digest, arrival.at


def _receipts_of(connection: Connection, arrivals: Sequence[Arrival]) -> list[AnyRow]:
    query = (
        select(
            *events.c["identity", "account", "digest"], *receipts.c["received_at", "id", "origin"]
        )
        .add_columns(receipt_counts().label("counts"))
        .join_from(events, receipts, receipts.c.event_id == events.c.id)
        .where(events.c.account.in_({arrival.provider.name for arrival in arrivals}))
    )
    keys = set(map(_key, arrivals))
    found = where_in(connection, query, events.c.identity, {key[0] for key in keys})
    return [row for row in found if row[:4] in keys]
