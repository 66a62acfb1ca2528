"""Erasing encrypted bodies. Money facts and the audit chain hold no personal data, and stay."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, Table, select, tuple_, union

from services.access import audit
from services.derivation import catch_up
from services.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.errors import InputError
from services.domain.objects import CLOSED, Kind, Ref
from services.store.rows import AnySelect, chunks, count, delete
from services.store.subjects import mark_stale
from services.store.tables.chargebacks import evidence_entries
from services.store.tables.comparisons import comparisons
from services.store.tables.facts import bodies, events, observations
from services.store.tables.onward import onward
from services.store.tables.quarantine import refusals
from services.store.tables.state import objects

CHUNK = 1000
_EVIDENCE_BODIES = evidence_entries.c["text_body_id", "file_body_id"]


@dataclass(frozen=True)
class Erased:
    bodies: int
    # Still to be sent to the shop, or evidence in a chargeback that is not decided.
    spared: int


def erase_older_than(desk: Desk, actor: Actor, days: int) -> Erased:
    before = desk.clock() - timedelta(days=days)
    subject = f"older than {days} days"
    return _erase(desk, actor, subject, bodies.c.stored_at < before, refusals.c.last_at < before)


def erase_order(desk: Desk, actor: Actor, account: str, order_id: str) -> Erased:
    """The bodies of its payments, refunds and chargebacks, and what was sent on about them."""
    catch_up(desk)
    with desk.db.read() as connection:
        compared = select(comparisons.c.key).filter_by(account=account, key=order_id)
        if not (count(connection, compared) or count(connection, _objects_of(account, order_id))):
            raise InputError("{account} has no order {id}.", account=account, id=repr(order_id))

    def of_order(table: Table, id_column: str = "object_id") -> ColumnElement[bool]:
        return (table.c.account == account) & table.c[id_column].in_(_objects_of(account, order_id))

    named = union(
        select(events.c.id).where(of_order(events)),
        select(observations.c.body_id).where(of_order(observations)),
        select(onward.c.body_id).where(of_order(onward)),
        *(
            select(id_).where(of_order(evidence_entries, "chargeback_id"))
            for id_ in _EVIDENCE_BODIES
        ),
    )
    return _erase(desk, actor, f"{account} {order_id}", bodies.c.id.in_(named), of_order(refusals))


def _objects_of(account: str, order_id: str) -> AnySelect:
    return select(objects.c.object_id).filter_by(account=account, comparison=order_id)


def _erase(
    desk: Desk,
    actor: Actor,
    subject: str,
    chosen: ColumnElement[bool],
    refused: ColumnElement[bool],
) -> Erased:
    actor.require_named(Role.ADMIN)
    # So that every body that is to be relayed has its message by now.
    catch_up(desk)
    with desk.db.write() as connection:
        audit.record(desk, connection, actor, "erase", subject)
    erased = spared = 0
    with desk.db.read() as reading:
        needed = _still_needed(reading)
        found = reading.scalars(
            select(bodies.c.id).where(chosen).execution_options(yield_per=CHUNK)
        )
        for chunk in chunks(found, CHUNK):
            rows = [{"id": id_} for id_ in chunk if id_ not in needed]
            with desk.db.write() as connection:
                delete(connection, bodies, rows)
            erased, spared = erased + len(rows), spared + len(chunk) - len(rows)
            desk.db.give_way()
    erased += _drop_refusals(desk, refused)
    catch_up(desk)
    return Erased(erased, spared)


def _still_needed(connection: Connection) -> set[str]:
    undecided = select(objects.c.account, objects.c.object_id).where(
        objects.c.kind == Kind.CHARGEBACK, objects.c.phase.not_in(CLOSED)
    )
    is_live = tuple_(*evidence_entries.c["account", "chargeback_id"]).in_(undecided)
    unsent = select(onward.c.body_id).where(onward.c.due_at.is_not(None))
    evidence = (select(id_).where(is_live) for id_ in _EVIDENCE_BODIES)
    return set(connection.scalars(union(unsent, *evidence)))


def _drop_refusals(desk: Desk, chosen: ColumnElement[bool]) -> int:
    query = select(*refusals.c["account", "digest", "kind", "object_id"]).where(chosen)
    with desk.db.read() as connection:
        found = connection.execute(query).all()
    for chunk in chunks(found, CHUNK):
        with desk.db.write() as connection:
            delete(connection, refusals, [row._asdict() for row in chunk])
            for account in {row.account for row in chunk}:
                named = (row for row in chunk if row.account == account and row.object_id)
                mark_stale(connection, account, [Ref(row.kind, row.object_id) for row in named])
    return len(found)
