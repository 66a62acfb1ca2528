"""Stores the decisions to release a payment to the shop or to withhold it, for the outbox."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, select

from services.domain.objects import Ref
from services.state.cases.model import Case
from services.store.rows import chunks, delete, finder, upsert
from services.store.tables.cases import releases

# For each payment, by the case's id: True if it is released, False if it is kept from the shop.
Releases = dict[Ref, dict[str, bool]]

_releases_of = finder(select(releases), releases.c.object_id)


def load_releases(connection: Connection, account: str, payments: Collection[Ref]) -> Releases:
    found: Releases = defaultdict(dict)
    for row in _releases_of(connection, account, {payment.id for payment in payments}):
        found[Ref(row.kind, row.object_id)][row.case_id] = row.released
    return dict(found)


def record_release(
    connection: Connection, case: Case, payments: Collection[tuple[str, Ref]], *, released: bool
) -> None:
    """Each payment comes with its account, which may be any that shares the case's order."""
    decided = {"case_id": case.id, "released": released}
    rows = [{"account": a, "kind": k, "object_id": id_, **decided} for a, (k, id_) in payments]
    upsert(connection, releases, rows)


def revoke_releases(connection: Connection, case_ids: Collection[str]) -> None:
    """Ends the releases that these cases' decisions made. A withheld payment stays withheld."""
    for some in chunks(case_ids, 1000):
        connection.execute(
            releases.delete().where(releases.c.case_id.in_(some), releases.c.released)
        )


def forget_releases(connection: Connection, account: str, payments: Collection[Ref]) -> None:
    """Drops all decisions on payments whose status or order has changed since they were decided."""
    rows = _releases_of(connection, account, {payment.id for payment in payments})
    delete(connection, releases, [r._asdict() for r in rows if (r.kind, r.object_id) in payments])
