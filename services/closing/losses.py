"""Which chargebacks have taken money for good."""

from collections.abc import Iterable

from sqlalchemy import Connection

from services.chargebacks.model import first_cycle_of
from services.closing.conditions import COUNTED
from services.domain.objects import Kind, Phase
from services.objects.state import ObjectState, object_from, select_objects
from services.store.rows import of_account
from services.store.tables.state import objects


def losses_among(
    connection: Connection, account: str, states: Iterable[ObjectState]
) -> list[ObjectState]:
    """Where a second cycle has been won or lost, that outcome replaces the first one's."""
    lost = [s for s in states if s.phase == Phase.LOST and s.is_sound and s.amount and s.currency]
    if not lost:
        return []
    later = select_objects().where(
        objects.c.kind == Kind.CHARGEBACK,
        of_account(objects, account),
        objects.c.phase.in_([Phase.WON, Phase.LOST]),
        COUNTED,
    )
    replaced = {first_cycle_of(object_from(row)) for row in connection.execute(later)}
    return [case for case in lost if case.object_id not in replaced]
