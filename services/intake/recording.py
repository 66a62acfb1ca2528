"""Storing admitted notifications: an event for each new one, a receipt for every one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, select

from services.domain.objects import Ref, Snapshot
from services.domain.provenance import Origin
from services.intake.admission import Arrival
from services.providers.base import Verdict
from services.store.bodies import body_values, snapshot_values
from services.store.keyring import Keyring
from services.store.rows import AnyRow, insert, insert_new, new_id, where_in
from services.store.subjects import SET_ASIDE_EVENT, mark_stale
from services.store.tables.facts import bodies, events, receipts

FIRST = ""
_NO_SNAPSHOT = dict.fromkeys(field.name for field in fields(Snapshot))


def record_arrivals(
    connection: Connection, keyring: Keyring, arrivals: Sequence[Arrival]
) -> list[Verdict]:
    """Unique keys decide what is a duplicate, so two receivers cannot both store one event."""
    rows = [_event_values(keyring, arrival) for arrival in arrivals]
    created = _insert_events(connection, rows)
    verdicts = [Verdict.STORED] * len(rows)
    if len(created) < len(rows):
        repeats = [position for position, row in enumerate(rows) if row["id"] not in created]
        created |= _match_repeats(connection, arrivals, rows, verdicts, repeats)
    paired = list(zip(arrivals, rows, verdicts, strict=True))
    new = {row["id"]: arrival for arrival, row, _ in reversed(paired) if row["id"] in created}
    insert(connection, bodies, [body_values(keyring, i, a.body, a.at) for i, a in new.items()])
    insert(connection, receipts, [_receipt_values(a, row["id"], v) for a, row, v in paired])
    subjects = defaultdict(list)
    for arrival, row, _ in paired:
        kind, key = (row["kind"], "object_id") if row["object_id"] else (SET_ASIDE_EVENT, "id")
        subjects[arrival.provider.name].append(Ref(kind, row[key]))
    for account, stale in subjects.items():
        mark_stale(connection, account, stale)
    return verdicts


def _event_values(keyring: Keyring, arrival: Arrival) -> dict[str, Any]:
    notification = arrival.notification
    snapshot = notification.snapshot
    return {
        "id": new_id(),
        "account": arrival.provider.name,
        "identity": arrival.identity,
        "variant": FIRST,
        "digest": notification.digest,
        "type": notification.type,
        "trust": arrival.trust,
        "origin": arrival.origin,
        "received_at": arrival.at,
        "conflict": False,
        "problem": notification.problem,
        **(snapshot_values(keyring, snapshot) if snapshot else _NO_SNAPSHOT),
    }


def _insert_events(connection: Connection, rows: list[dict[str, Any]]) -> set[str]:
    # One order for all writers, so that two batches cannot deadlock on each other's keys.
    ordered = sorted(rows, key=lambda row: (row["account"], row["identity"], row["variant"]))
    ids = {row["id"] for row in rows}
    if insert_new(connection, events, ordered) == len(rows):
        return ids
    return {event.id for event in where_in(connection, select(events.c.id), events.c.id, ids)}


def _match_repeats(
    connection: Connection,
    arrivals: Sequence[Arrival],
    rows: list[dict[str, Any]],
    verdicts: list[Verdict],
    repeats: list[int],
) -> set[str]:
    """Point each repeat at its stored event, first storing any body that differs."""
    known = _stored_events(connection, [rows[position] for position in repeats])
    variants = []
    for position in repeats:
        row = rows[position]
        first = known[row["account"], row["identity"], FIRST]
        if first.digest == row["digest"]:
            verdicts[position] = Verdict.DUPLICATE
            continue
        verdicts[position] = Verdict.VARIANT
        row["variant"] = row["digest"]
        row["conflict"] = arrivals[position].provider.refuses_variants or _contradicts(row, first)
        variants.append(row)
    created = _insert_events(connection, variants)
    known |= _stored_events(connection, variants)
    for row in (rows[position] for position in repeats):
        row["id"] = known[row["account"], row["identity"], row["variant"]].id
    return created


def _stored_events(
    connection: Connection, rows: list[dict[str, Any]]
) -> dict[tuple[str, str, str], AnyRow]:
    query = select(
        *events.c[
            "id", "account", "identity", "variant", "digest", "amount", "currency", "order_id"
        ]
    ).where(events.c.account.in_({row["account"] for row in rows}))
    found = where_in(connection, query, events.c.identity, {row["identity"] for row in rows})
    return {(event.account, event.identity, event.variant): event for event in found}


def _contradicts(row: dict[str, Any], first: AnyRow) -> bool:
    pairs = [(row[name], getattr(first, name)) for name in ("amount", "currency", "order_id")]
    return any(None not in pair and pair[0] != pair[1] for pair in pairs)


def _receipt_values(arrival: Arrival, event_id: str, verdict: Verdict) -> dict[str, Any]:
    answered = arrival.origin in {Origin.LIVE, Origin.COPY}
    return {
        "account": arrival.provider.name,
        "event_id": event_id,
        "received_at": arrival.at,
        "origin": arrival.origin,
        "verdict": verdict,
        "answered": arrival.provider.reply(verdict).status if answered else None,
        "signer": arrival.signer,
    }
