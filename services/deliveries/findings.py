"""A finally failed delivery needs a person, unless shop and provider agree all the same."""

from collections.abc import Collection, Iterable

from sqlalchemy import select

from services.deliveries.filters import OF_ITS_OBJECT, UNDELIVERED
from services.deliveries.model import Basis, Delivery, State
from services.domain.findings import CaseKind, Finding
from services.domain.objects import Ref
from services.domain.text import msg
from services.objects.derive import Refreshed
from services.rounds import Round
from services.store.finding import finder
from services.store.subjects import mark_stale
from services.store.tables.state import deliveries, objects

_undelivered_in = finder(
    select(*objects.c["kind", "object_id"]).join(deliveries, OF_ITS_OBJECT).where(UNDELIVERED),
    objects.c.comparison,
)


def review_deliveries(
    round_: Round,
    refreshed: dict[Ref, Refreshed],
    current: Iterable[Delivery],
    agreed: Collection[str],
) -> None:
    """`agreed` has the comparisons in which the two sides are known to agree."""
    for delivery in current:
        ref = Ref(delivery.kind, delivery.object_id)
        state = refreshed[ref].state
        # Refused requests alone are claims, and have the one case about refusals.
        only_claimed = delivery.basis == Basis.OBSERVED and not delivery.recovered
        if only_claimed or (state and state.comparison in agreed):
            continue
        if delivery.fails_at:
            round_.wake(ref, delivery.fails_at)
        if delivery.state_at(round_.now) == State.FAILED:
            summary = msg("The provider has stopped sending {type}", type=delivery.event_type)
            if delivery.basis != Basis.PROVIDER_LOG or delivery.fails_at:
                summary = msg("{summary} (estimated)", summary=summary)
            finding = Finding(
                ref,
                CaseKind.DELIVERY_FAILED,
                summary,
                cause=delivery.event_type,
                fingerprint=delivery.event_type,
                order_id=state.order_id if state else None,
                about=ref,
                at_stake=state.money if state and state.confirmed else None,
            )
            round_.findings.append(finding)


def revisit_undelivered(round_: Round, keys: Collection[str]) -> None:
    """Agreement has come or gone in these comparisons: review their other objects next."""
    rows = _undelivered_in(round_.connection, round_.account, keys)
    refs = {Ref(*row) for row in rows} - round_.reviewed
    mark_stale(round_.connection, round_.account, sorted(refs))
