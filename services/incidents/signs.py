"""Spans of time in which notifications could not get through."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from enum import StrEnum

from sqlalchemy import Connection, select

from services.deliveries.model import Delivery
from services.providers.base import Provider
from services.store.tables.work import uptime
from services.store.uptime import MAX_GAP, RECEIVER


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
        # At either end of a downtime, the receiver was up.
        if self.kind == SignKind.DOWNTIME and at in (self.started_at, self.ended_at):
            return False
        return self.started_at <= at <= (self.ended_at or at)

    def outlasts_retries(self, provider: Provider, delivery: Delivery) -> bool:
        """Otherwise the delivery went on failing for most of its time with the way clear."""
        schedule = provider.retry_schedule(delivery.event_type)
        # Without a published schedule, or behind another handler, retries may end at any time.
        if self.ended_at is None or not schedule.waits or provider.settings.mode == "beside":
            return True
        return self.ended_at - delivery.started_at >= schedule.horizon / 2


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


def local_time(at: datetime, zone: tzinfo) -> str:
    return at.astimezone(zone).strftime("%Y-%m-%d %H:%M %Z")
