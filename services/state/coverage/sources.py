"""The times for which each of an account's sources is known to have everything."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Connection

from services.domain.spans import Spans
from services.providers.lists import STATEMENT
from services.state.coverage.lists import Listed, load_listed
from services.store.facts.batches import Source, complete_spans

# A provider may book a payment or refund this much later than it was made.
BOOKING_LAG = timedelta(days=3)


@dataclass(frozen=True)
class Coverage:
    # All of the shop's orders that were created in these spans are known.
    orders: Spans
    # All movements of money that the provider booked in these spans are known.
    statements: Spans
    # All notifications that the provider tried to deliver in these spans are known.
    delivery_log: Spans
    listed: Listed = field(default_factory=Listed)

    def statements_rule_out(self, since: datetime) -> datetime | None:
        """Any money that moved from `since` to the time returned is on a complete statement."""
        reached = self.statements.reach(since)
        return reached - BOOKING_LAG if reached and reached - BOOKING_LAG >= since else None


def load_coverage(connection: Connection, account: str) -> Coverage:
    listed = load_listed(connection, account)
    files = complete_spans(connection, account, Source.STATEMENT)
    return Coverage(
        orders=complete_spans(connection, account, Source.ORDERS_FILE, Source.SHOP),
        statements=Spans(files.spans + listed.spans(STATEMENT).spans),
        delivery_log=complete_spans(connection, account, Source.DELIVERY_LOG),
        listed=listed,
    )
