"""A finally failed delivery needs a person, unless the shop is known to have its news."""

from collections.abc import Collection, Iterable
from datetime import datetime

from sqlalchemy import Connection, exists, select

from services.domain.findings import CaseKind, Finding
from services.domain.objects import Ref
from services.domain.text import msg
from services.state.deliveries.filters import OF_ITS_OBJECT, SHOP_HAS_IT, UNDELIVERED, state_at
from services.state.deliveries.model import Basis, Delivery, State
from services.state.objects.derive import Refreshed
from services.state.passes import Round
from services.store.rows import finder, of_account
from services.store.subjects import mark_stale
from services.store.tables.review import cases
from services.store.tables.state import deliveries, objects

_undelivered_in = finder(
    select(*objects.c["kind", "object_id"]).join(deliveries, OF_ITS_OBJECT).where(UNDELIVERED),
    objects.c.comparison,
)
_known_to_the_shop = finder(
    select(*deliveries.c["kind", "object_id", "slot"]).where(UNDELIVERED, SHOP_HAS_IT),
    deliveries.c.object_id,
)


def review_deliveries(
    round_: Round,
    refreshed: dict[Ref, Refreshed],
    current: Iterable[Delivery],
) -> None:
    """The round's comparisons must be current."""
    undelivered = [delivery for delivery in current if delivery.state != State.DELIVERED]
    ids = {delivery.object_id for delivery in undelivered}
    known = {tuple(row) for row in _known_to_the_shop(round_.connection, round_.account, ids)}
    for delivery in undelivered:
        ref = Ref(delivery.kind, delivery.object_id)
        state = refreshed[ref].state
        # Refused requests alone are claims, and have the one case about refusals.
        only_claimed = delivery.basis == Basis.OBSERVED and not delivery.recovered
        if only_claimed or (*ref, delivery.slot) in known:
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
    """These comparisons show something else of the shop now: review their other objects next."""
    rows = _undelivered_in(round_.connection, round_.account, keys)
    refs = {Ref(*row) for row in rows} - round_.reviewed
    mark_stale(round_.connection, round_.account, sorted(refs))


def failures_known_to_the_shop(connection: Connection, account: str, now: datetime) -> list[Ref]:
    """Objects with a case although the shop has their news, as when it has accepted a message."""
    lacking = exists().where(
        deliveries.c.object_id == cases.c.subject_key,
        deliveries.c.kind == cases.c.subject_kind,
        of_account(deliveries, account),
        UNDELIVERED,
        state_at(now) == State.FAILED,
        ~SHOP_HAS_IT,
    )
    query = select(*cases.c["subject_kind", "subject_key"]).where(
        cases.c.state.in_(["open", "escalated", "awaiting"]),
        cases.c.kind == CaseKind.DELIVERY_FAILED,
        cases.c.present,
        of_account(cases, account),
        ~lacking,
    )
    return [Ref(*row) for row in connection.execute(query.distinct())]
