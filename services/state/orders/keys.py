"""Telling apart orders that have the same id, as two shops of one account may. No I/O.

An order's key is its id. Only where an earlier order has that id is the shop's name added.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from services.state.orders.records import StoredRecord
from services.store.facts.batches import Source

# Exports drop the seconds.
_SAME_MOMENT = timedelta(minutes=1)
# The shop's name and the platform's own id, as far as they are known.
Identity = tuple[str | None, str | None]


def by_key(order_id: str, records: Sequence[StoredRecord]) -> dict[str, list[StoredRecord]]:
    """Splits the records under one id among the orders that have that id today, by their keys."""
    if len(records) == 1:
        is_gone = records[0].source == Source.RENAMED or records[0].is_superseded
        return {} if is_gone else {order_id: list(records)}
    groups = _by_identity(_still_under_the_id(records))
    keyed: dict[str, list[StoredRecord]] = {}
    for (shop, platform_id), group in sorted(groups.items(), key=lambda g: min(r.id for r in g[1])):
        if all(stored.is_superseded for stored in group):
            continue
        names = order_id, f"{order_id} ({shop or '-'})", f"{order_id} ({shop} {platform_id})"
        key = next(name for name in names if name not in keyed)
        keyed[key] = sorted(group, key=lambda stored: stored.age)
    return keyed


def ambiguous_key(order_id: str) -> str:
    """The comparison key for payments that name an id which several orders have."""
    return f"{order_id} (?)"


def ids_behind(keys: Iterable[str]) -> set[str]:
    """Every order id that may have one of these keys. An id may have brackets of its own."""
    ids = set(keys)
    return ids | {key.rpartition(" (")[0] for key in ids if key.endswith(")") and " (" in key}


def is_plain(identities: set[Identity]) -> bool:
    """Whether records with these identities are all of one order, whatever else they say."""
    named = identities - {(None, None)}
    return len(identities) == 1 or (len(named) == 1 and all(platform for _, platform in named))


def _still_under_the_id(records: Sequence[StoredRecord]) -> list[StoredRecord]:
    kept: list[StoredRecord] = []
    for stored in records:
        if stored.source != Source.RENAMED:
            kept.append(stored)
            continue
        gone = stored.record
        kept = [
            each
            for each in kept
            if each.record.shop not in {None, gone.shop}
            or each.record.platform_id not in {None, gone.platform_id}
        ]
    return kept


def _by_identity(records: Sequence[StoredRecord]) -> dict[Identity, list[StoredRecord]]:
    groups: dict[Identity, list[StoredRecord]] = {}
    # The best identified records come first, so that the others can join their groups.
    for stored in sorted(records, key=lambda s: (not s.record.platform_id, not s.record.shop)):
        identity: Identity = stored.record.shop, stored.record.platform_id
        if not stored.record.platform_id:
            identity = _group_for(stored, groups) or identity
        elif identity not in groups:
            identity = _copy_at_another_account(stored, groups) or identity
        groups.setdefault(identity, []).append(stored)
    return groups


def _copy_at_another_account(
    stored: StoredRecord, groups: dict[Identity, list[StoredRecord]]
) -> Identity | None:
    """Before the accounts shared orders, each may have synced one shop under a name of its own."""
    order = stored.record.platform_id, stored.record.created_at
    for identity, (first, *_) in groups.items():
        if first.account != stored.account and (identity[1], first.record.created_at) == order:
            return identity
    return None


def _group_for(stored: StoredRecord, groups: dict[Identity, list[StoredRecord]]) -> Identity | None:
    """For a record with no platform id: the group created at its time, or the only synced one."""
    record = stored.record
    possible = [identity for identity in groups if record.shop in {None, identity[0]}]
    synced = [identity for identity in possible if identity[1]]
    for identity in possible:
        if abs(groups[identity][-1].record.created_at - record.created_at) <= _SAME_MOMENT:
            return identity
    return synced[0] if len(synced) == 1 else None
