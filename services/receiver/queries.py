"""The query behind the listing of events."""

from sqlalchemy import func, select

from services.store.facts.filters import LATEST_EVENT, receipt_counts
from services.store.rows import AnySelect
from services.store.tables.facts import events, receipts


def events_query() -> AnySelect:
    """One row for each event, with its variants and duplicates counted together."""
    said = events.c["account", "identity", "type", "kind", "object_id", "status"]
    first_at = func.min(receipts.c.received_at).label("received_at")
    return (
        select(
            *said,
            first_at,
            func.count().label("receipts"),
            func.count(events.c.digest.distinct()).label("bodies"),
            func.min(events.c.trust).label("trust"),
            func.min(events.c.problem).label("problem"),
            func.min(receipts.c.signer).label("signer"),
        )
        .join_from(events, receipts, receipts.c.event_id == events.c.id)
        .where(LATEST_EVENT, receipt_counts())
        .group_by(*said)
        .order_by(first_at, events.c.identity)
    )
