"""Finds a payment by an alias: the id of one of its attempts, such as a charge of an intent."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlalchemy import Connection

from services.domain.attempts import aliases_in
from services.domain.objects import Kind, Ref, Snapshot
from services.domain.provenance import InquiryOutcome, StatusSource
from services.state.objects.facts import Facts, load_facts
from services.state.objects.state import ObjectState, objects_by
from services.store.rows import records_by, replace_rows
from services.store.tables.state import aliases


@dataclass(slots=True)
class Alias:
    alias: str
    object_id: str


def owners_of(connection: Connection, account: str, ids: Collection[str]) -> dict[str, str]:
    """The payment's own id, for each of `ids` that is an alias."""
    found = records_by(connection, account, Alias, aliases.c.alias, ids) if ids else []
    return {each.alias: each.object_id for each in found}


def objects_named(connection: Connection, account: str, ids: Collection[str]) -> list[ObjectState]:
    """The objects that have one of `ids` as their own id or as an alias."""
    found = objects_by(connection, account, "object_id", ids)
    owners = owners_of(connection, account, set(ids) - {state.object_id for state in found})
    others = set(owners.values()).difference(ids)
    return found + objects_by(connection, account, "object_id", others) if others else found


def load_by_any_id(connection: Connection, account: str, refs: Collection[Ref]) -> dict[Ref, Facts]:
    """As `load_facts`, but a payment gets the events and statement rows that name it by an alias.

    The result has the payments that `refs` are aliases of. It has the aliases too, with no facts.
    """
    found = load_facts(connection, account, refs)
    said = {ref: _described(facts) for ref, facts in found.items() if ref.kind == Kind.PAYMENT}
    only_named = {ref.id for ref, snapshots in said.items() if not snapshots}
    owners = {Ref(Kind.PAYMENT, id_) for id_ in owners_of(connection, account, only_named).values()}
    if missing := owners - found.keys():
        found |= load_facts(connection, account, missing)
        said |= {ref: _described(found[ref]) for ref in missing}
    owner_of = {
        Ref(Kind.PAYMENT, alias): ref
        for ref, snapshots in said.items()
        for snapshot in snapshots
        for alias in aliases_in(snapshot.details)
        if alias != ref.id
    }
    if missing := owner_of.keys() - found.keys():
        loaded = load_facts(connection, account, missing)
        found |= {ref: facts for ref, facts in loaded.items() if facts.events or facts.observations}
    for alias in sorted(owner_of.keys() & found.keys()):
        _hand_over(found[alias], found[owner_of[alias]], owner_of[alias].id)
        found[alias] = Facts()
    return found


def _described(facts: Facts) -> list[Snapshot]:
    """What the provider has said of an object under its own id."""
    return [e.snapshot for e in facts.events if e.counts and not e.snapshot.is_pointer] + [
        seen.snapshot
        for seen in facts.observations
        if seen.outcome == InquiryOutcome.FOUND
        and (seen.source != StatusSource.STATEMENT or seen.batch_id is None)
    ]


def _hand_over(facts: Facts, owner: Facts, object_id: str) -> None:
    """Leaves behind the inquiries by the alias that found nothing, as the payment is found now."""
    rows = [seen for seen in facts.observations if seen.source == StatusSource.STATEMENT]
    for snapshot in [event.snapshot for event in facts.events] + [row.snapshot for row in rows]:
        snapshot.object_id = object_id
    owner.events = sorted(owner.events + facts.events, key=lambda event: event.received_at)
    owner.observations = sorted(owner.observations + rows, key=lambda seen: seen.asked_at)


def write_aliases(
    connection: Connection, account: str, before: Iterable[ObjectState], now: Iterable[ObjectState]
) -> None:
    old, new = _aliases_of(before), _aliases_of(now)
    if old != new:
        replace_rows(connection, aliases, account, old, new)


def _aliases_of(states: Iterable[ObjectState]) -> list[Alias]:
    owners = {alias: state.object_id for state in states for alias in state.aliases}
    return [Alias(*pair) for pair in sorted(owners.items())]
