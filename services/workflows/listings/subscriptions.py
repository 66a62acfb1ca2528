"""Subscriptions with their dunning."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import Connection

from services.core.desk import Desk
from services.domain.objects import Kind, Ref
from services.state.objects.state import load_objects
from services.state.subscriptions.judgement import judge_subscriptions, row_of
from services.state.subscriptions.model import SubscriptionRow
from services.store.rows import chunks
from services.workflows.listings.picking import Row, object_rows

_BILLING = (
    "failed_periods",
    "dunning",
    "standing",
    "as_of",
    "check_failure",
    "doubt",
    "next_attempt_at",
    "ends_at",
)


def subscription_rows(desk: Desk, connection: Connection, at: datetime) -> Iterator[Row]:
    """Judged afresh, as the time and the policy may not be those of the stored state."""
    for rows in chunks(object_rows(Kind.SUBSCRIPTION, "period", desk, connection, at), 500):
        judged = _judged(desk, connection, rows, at)
        for row in rows:
            billing = judged.get((row["account"], row["id"]))
            yield row | {name: billing and getattr(billing, name) for name in _BILLING}


def _judged(
    desk: Desk, connection: Connection, rows: Sequence[Row], at: datetime
) -> dict[tuple[str, str], SubscriptionRow]:
    """An account that has left the configuration has no policy to judge by."""
    judged = {}
    for account, provider in desk.accounts.items():
        refs = {Ref(Kind.SUBSCRIPTION, row["id"]) for row in rows if row["account"] == account}
        states = list(load_objects(connection, account, refs).values())
        for subscription in judge_subscriptions(connection, provider, states, at):
            judged[account, subscription.state.object_id] = row_of(subscription)
    return judged
