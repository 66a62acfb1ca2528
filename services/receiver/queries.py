"""The query behind the listing of events."""

from sqlalchemy import exists, func, select

from services.domain.provenance import Origin
from services.store.facts.filters import LATEST_EVENT, event_counts, receipt_counts
from services.store.rows import AnySelect
from services.store.tables.facts import events, receipts


def events_query() -> AnySelect:
    """One row for each event, with its variants and duplicates counted together.

    An event that was only read from the provider's list has no receipts.
    """
    said = events.c["account", "identity", "type", "kind", "object_id", "status"]
    times = func.min(receipts.c.received_at), func.min(events.c.received_at)
    first_at = func.coalesce(*times).label("received_at")
    twin = events.alias("twin")
    has_arrived = exists().where(
        twin.c.account == events.c.account,
        twin.c.identity == events.c.identity,
        twin.c.origin != Origin.LISTED,
        event_counts(twin),
    )
    return (
        select(
            *said,
            first_at,
            func.count(receipts.c.id).label("receipts"),
            func.count(events.c.digest.distinct()).label("bodies"),
            func.min(events.c.trust).label("trust"),
            func.min(events.c.problem).label("problem"),
            func.min(receipts.c.signer).label("signer"),
        )
        .outerjoin_from(events, receipts, receipts.c.event_id == events.c.id)
        .where(LATEST_EVENT, receipt_counts(), (events.c.origin != Origin.LISTED) | ~has_arrived)
        .group_by(*said)
        .order_by(first_at, events.c.identity)
    )
