"""Telling an event's first body from its variants: other bodies with the same identity."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, select

from services.domain.provenance import Origin
from services.providers.base import Provider
from services.store.facts.filters import LATEST_EVENT
from services.store.rows import insert_new, where_in
from services.store.tables.facts import events

# A row of `events`, by column.
EventRow = dict[str, Any]

FIRST = ""
# A listed event has this variant, so that its notification still arrives as the first body.
LISTED = "listed"

_MUST_AGREE = ("amount", "currency", "order_id")
_PLACED = select(
    *events.c["id", "parser", "account", "identity", "variant", "digest", *_MUST_AGREE],
    LATEST_EVENT.label("latest"),
).order_by(events.c.id)


class Identities:
    """The stored events that share an identity with the given rows, superseded readings
    included.
    """

    def __init__(self, connection: Connection, rows: Sequence[EventRow]) -> None:
        self._held: dict[tuple[str, str], list[EventRow]] = defaultdict(list)
        query = _PLACED.where(events.c.account.in_({row["account"] for row in rows}))
        identities = {row["identity"] for row in rows}
        for stored in where_in(connection, query, events.c.identity, identities):
            self._held[stored.account, stored.identity].append(stored._asdict())

    def sharing(self, row: EventRow) -> list[EventRow]:
        """The other events whose latest reading has this row's identity."""
        return [
            held
            for held in self._under(row)
            if held["latest"] and held["id"] != row["id"] and held["variant"] != LISTED
        ]

    def place(self, provider: Provider, row: EventRow, rivals: Iterable[EventRow]) -> None:
        """Mark `row` as its event's first body, or as a variant if one of `rivals` is the first."""
        first = next((rival for rival in rivals if rival["variant"] == FIRST), None)
        row["variant"], row["conflict"] = FIRST, False
        if row["origin"] == Origin.LISTED:
            row["variant"] = LISTED
        elif first and first["digest"] != row["digest"]:
            row["variant"] = row["digest"]
            row["conflict"] = provider.require_webhooks().refuses_variants or _contradicts(
                row, first
            )
        row["turn"] = sum(held["variant"] == row["variant"] for held in self._under(row))

    def add(self, row: EventRow, superseded: EventRow | None = None) -> None:
        """Note a row that is about to be stored."""
        for held in self._under(superseded) if superseded else ():
            held["latest"] = held["latest"] and held["id"] != row["id"]
        self._under(row).append(row | {"latest": True})

    def _under(self, row: EventRow) -> list[EventRow]:
        return self._held[row["account"], row["identity"]]


def insert_events(connection: Connection, rows: Sequence[EventRow]) -> int:
    """Returns how many were stored. The rest exist already, perhaps from another writer."""
    # All writers insert in the same order, so that two batches cannot deadlock.
    return insert_new(
        connection, events, sorted(rows, key=itemgetter("account", "identity", "variant"))
    )


def _contradicts(row: EventRow, first: EventRow) -> bool:
    pairs = [(row[name], first[name]) for name in _MUST_AGREE]
    return any(None not in pair and pair[0] != pair[1] for pair in pairs)
