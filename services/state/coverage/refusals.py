"""The times at which the receiver was refusing an account's notifications."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Table, exists, func, select, true

from services.core.desk import Desk
from services.domain.provenance import InquiryOutcome
from services.providers.webhooks import WRONG_ACCOUNT, RefusalReason, Refused
from services.state.coverage.gaps import Gap, GapKind
from services.store.continuity.uptime import RECEIVER
from services.store.facts.bodies import Body
from services.store.rows import of_account
from services.store.tables.deliveries import delivered_counts
from services.store.tables.facts import observations
from services.store.tables.quarantine import refusal_counts, refusals
from services.store.tables.state import deliveries
from services.store.tables.work import uptime

# The reasons for which a genuine notification of this account can be refused.
UNVERIFIED = tuple(reason for reason in RefusalReason if reason not in WRONG_ACCOUNT)
# This is longer than a provider's longest wait, so that one notification's retries are one burst.
BURST_GAP = timedelta(hours=12)
# A burst has at least this many refusals, which is more than one notification's attempts.
BURST_SIZE = 10
# An hour with fewer refusals neither begins a burst nor keeps one going.
BURST_PER_HOUR = 3
BURST_OVER_AFTER = timedelta(minutes=10)


def refusal_bursts(desk: Desk, connection: Connection, account: str, now: datetime) -> list[Gap]:
    """A burst is over once the key fits, notifications are accepted again, or no retry is left."""
    counts = refusal_counts.c
    busy_hours = (
        select(func.min(counts.first_at), func.max(counts.last_at), func.sum(counts.refused))
        .where(counts.account == account, counts.reason.in_(UNVERIFIED))
        .group_by(counts.hour)
        .having(func.sum(counts.refused) >= BURST_PER_HOUR)
        .order_by(counts.hour)
    )
    runs: list[tuple[datetime, datetime, int]] = []
    for first_at, last_at, refused in connection.execute(busy_hours).all():
        if runs and first_at - runs[-1][1] <= BURST_GAP:
            first_at, _, earlier = runs.pop()
            refused += earlier
        runs.append((first_at, last_at, refused))
    bursts = []
    for first_at, last_at, refused in runs:
        if refused >= BURST_SIZE:
            quiet_for = now - last_at
            over = (
                quiet_for > BURST_GAP
                or key_was_fixed(desk, connection, account, last_at)
                or (
                    quiet_for > BURST_OVER_AFTER
                    and (last_arrival(connection, account) or last_at) > last_at
                )
            )
            # A gap excludes its ends, so it is widened to include the first and the last refusal.
            end = last_at + timedelta.resolution if over else None
            bursts.append(Gap(GapKind.REFUSALS, first_at - timedelta.resolution, end))
    return bursts


def dropped_some(connection: Connection, account: str, burst: Gap) -> bool:
    """Whether some of the burst's requests were over a size or rate limit, and so were not kept."""
    counts = refusal_counts.c
    dropped = exists().where(
        counts.account == account,
        counts.reason.in_(UNVERIFIED),
        counts.first_at >= burst.started_at,
        counts.first_at <= burst.ended_at if burst.ended_at else true(),
        counts.dropped > 0,
    )
    return bool(connection.scalar(select(dropped)))


def key_was_fixed(
    desk: Desk, connection: Connection, account: str, refused_at: datetime, about: str | None = None
) -> bool:
    """Whether today's keys verify a request refused then, and the receiver has restarted."""
    restarted = exists().where(uptime.c.part == RECEIVER, uptime.c.started_at >= refused_at)
    refused = select(*refusals.c["digest", "sealed", "first_at"]).where(
        refusals.c.account == account,
        refusals.c.last_at == refused_at,
        refusals.c.reason.in_(UNVERIFIED),
        refusals.c.object_id == about if about else true(),
    )
    row = connection.execute(refused.where(restarted).limit(1)).first()
    if row is None:
        return False
    body = Body.open(desk.keyring, row.sealed, row.digest)
    try:
        desk.account(account).require_webhooks().verify(body.headers, body.content, row.first_at)
    except Refused:
        return False
    return True


def last_arrival(connection: Connection, account: str) -> datetime | None:
    """When a notification of this account last got through."""
    counts = delivered_counts.c
    quarter = connection.scalar(select(func.max(counts.quarter)).where(counts.account == account))
    if quarter is None:
        return None
    latest = select(func.max(deliveries.c.last_attempt_at)).where(
        deliveries.c.started_at >= quarter, of_account(deliveries, account), deliveries.c.stored
    )
    arrived_at: datetime | None = connection.scalar(latest)
    return arrived_at


def is_denied(claim: Table) -> ColumnElement[bool]:
    """The provider was asked about the row's object, and does not know it."""
    return exists().where(
        observations.c.object_id == claim.c.object_id,
        observations.c.account == claim.c.account,
        observations.c.outcome == InquiryOutcome.NOT_FOUND,
    )
