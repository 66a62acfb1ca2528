"""Spans of time in which notifications could not get through."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import Connection, func, select

from services.intake.findings import BURST_GAP, UNVERIFIED
from services.providers.base import Provider
from services.store.rows import of_account
from services.store.tables.deliveries import delivered_counts
from services.store.tables.quarantine import refusal_counts
from services.store.tables.state import deliveries
from services.store.tables.work import uptime
from services.store.uptime import MAX_GAP, RECEIVER

# More than one notification's attempts.
BURST_SIZE = 10
# Fewer in an hour neither begin a burst nor keep one going.
BURST_PER_HOUR = 3
BURST_OVER_AFTER = timedelta(minutes=10)


class SignKind(StrEnum):
    DOWNTIME = "downtime"
    REFUSALS = "refusals"
    SILENCE = "silence"


@dataclass(frozen=True)
class Sign:
    kind: str
    started_at: datetime
    # None while it lasts.
    ended_at: datetime | None

    def covers(self, at: datetime) -> bool:
        """At either end, the way was clear."""
        return self.started_at < at and (self.ended_at is None or at < self.ended_at)

    def last_explained_start(self, provider: Provider) -> datetime | None:
        """A delivery that began later had the way clear for most of its retries."""
        schedule = provider.retry_schedule("")
        # Without a published schedule, or behind another handler, retries may end at any time.
        unknown = not schedule.waits or provider.settings.mode == "beside"
        if self.ended_at is None or unknown or self.kind == SignKind.REFUSALS:
            return None
        return self.ended_at - schedule.horizon / 2


def downtimes(connection: Connection, now: datetime) -> list[Sign]:
    """When every receiver was down, oldest first. There is none before the first one ran."""
    stretches = select(*uptime.c["started_at", "seen_at"]).where(uptime.c.part == RECEIVER)
    gaps, up_until = [], None
    for started_at, seen_at in connection.execute(stretches.order_by(uptime.c.started_at)):
        if up_until and started_at - up_until > MAX_GAP:
            gaps.append(Sign(SignKind.DOWNTIME, up_until, started_at))
        up_until = max(seen_at, up_until or seen_at)
    if up_until and now - up_until > MAX_GAP:
        gaps.append(Sign(SignKind.DOWNTIME, up_until, None))
    return gaps


def refusal_bursts(connection: Connection, account: str, now: datetime) -> list[Sign]:
    """A burst is over once notifications are accepted again, or no retry can be left."""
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
            over = now - last_at > BURST_GAP or (
                now - last_at > BURST_OVER_AFTER
                and (last_arrival(connection, account) or last_at) > last_at
            )
            # The first and the last refusal are inside the span.
            end = last_at + timedelta.resolution if over else None
            bursts.append(Sign(SignKind.REFUSALS, first_at - timedelta.resolution, end))
    return bursts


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
