"""Which chargebacks have taken money for good."""

from collections.abc import Iterable

from sqlalchemy import Connection

from services.domain.objects import Kind, Phase
from services.state.objects.state import ObjectState, object_from, select_objects
from services.state.reconciliation.payment_money import standing_disputes
from services.store.rows import of_account
from services.store.tables.state import objects


def losses_among(
    connection: Connection, account: str, states: Iterable[ObjectState]
) -> list[ObjectState]:
    """Where a second cycle has been won or lost, that outcome replaces the first one's."""
    lost = [s for s in states if s.phase == Phase.LOST and s.amount and s.currency]
    if not lost:
        return []
    decided = select_objects().where(
        objects.c.kind == Kind.CHARGEBACK,
        objects.c.phase.in_([Phase.WON, Phase.LOST]),
        of_account(objects, account),
    )
    standing = {s.ref for s in standing_disputes(map(object_from, connection.execute(decided)))}
    return [case for case in lost if case.ref in standing]
