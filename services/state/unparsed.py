"""Finds the cases about refused requests, and about events that could not be parsed."""

from collections.abc import Collection, Iterator
from datetime import timedelta

from sqlalchemy import ColumnElement, exists, func, select

from services.domain.findings import CaseKind, Finding
from services.domain.objects import Ref
from services.domain.text import msg
from services.providers.webhooks import WRONG_ACCOUNT, RefusalReason
from services.state.coverage.refusals import BURST_GAP, UNVERIFIED
from services.state.passes import NOTHING, Pass, StepResult, Timer
from services.store.continuity.uptime import RECEIVER
from services.store.dirty import REFUSALS, UNPARSED, UNPARSED_EVENT
from services.store.facts.filters import LATEST_EVENT, event_counts
from services.store.rows import AnyRow
from services.store.tables.facts import events
from services.store.tables.quarantine import refusal_counts, refusals
from services.store.tables.work import uptime
from services.store.types import EPOCH

RETRIES_LOOKED_FOR_EVERY = timedelta(minutes=5)
# Counting reads every unparsed event. With more than this many, it waits for the next interval.
COUNTED_AT_ONCE = 1000
COUNTED_EVERY = timedelta(minutes=5)


def check_refusals(pass_: Pass) -> StepResult:
    """There is one case for each kind of refusal, and a new burst reopens it."""
    findings, timers = [], []
    for kind, reasons in (
        (CaseKind.INVALID_SIGNATURE, UNVERIFIED),
        (CaseKind.WRONG_ACCOUNT, WRONG_ACCOUNT),
    ):
        burst = _latest_burst(pass_, reasons)
        if not burst or _all_stored_since(pass_, reasons, burst):
            continue
        refused = sum(hour.refused for hour in burst)
        if kind is CaseKind.INVALID_SIGNATURE:
            summary = msg("Requests refused for their signature or its time: {n}", n=refused)
        else:
            summary = msg("Requests refused as another merchant's or environment's: {n}", n=refused)
        began = min(hour.first_at for hour in burst)
        findings.append(Finding(REFUSALS, kind, summary, fingerprint=began.isoformat()))
        if pass_.now - max(hour.last_at for hour in burst) < BURST_GAP:
            timers.append(Timer(REFUSALS, pass_.now + RETRIES_LOOKED_FOR_EVERY))
    return StepResult(findings=findings, checked={REFUSALS}, timers=timers)


def _latest_burst(pass_: Pass, reasons: tuple[RefusalReason, ...]) -> list[AnyRow]:
    newest_first = (
        select(refusal_counts)
        .where(refusal_counts.c.account == pass_.account, refusal_counts.c.reason.in_(reasons))
        .order_by(refusal_counts.c.hour.desc())
    )
    burst: list[AnyRow] = []
    for hour in pass_.connection.execute(newest_first).all():
        if burst and burst[-1].first_at - hour.last_at > BURST_GAP:
            break
        burst.append(hour)
    return burst


def _all_stored_since(pass_: Pass, reasons: tuple[RefusalReason, ...], burst: list[AnyRow]) -> bool:
    """Whether every refused request was verified again, or retried with success since."""
    connection, account = pass_.connection, pass_.account
    restarted = exists().where(
        uptime.c.part == RECEIVER,
        uptime.c.started_at > refusals.c.last_at,
        uptime.c.started_at <= events.c.received_at,
    )
    retried = exists().where(
        events.c.account == refusals.c.account,
        events.c.identity == refusals.c.identity,
        restarted.correlate(refusals, events),
    )
    accounted_for = select(func.sum(refusals.c.attempts)).where(
        refusals.c.account == account,
        refusals.c.reason.in_(reasons),
        refusals.c.last_at >= min(hour.first_at for hour in burst),
        refusals.c.accepted_at.is_not(None) | retried,
    )
    return bool((connection.scalar(accounted_for) or 0) >= sum(hour.refused for hour in burst))


def check_unparsed(pass_: Pass, keys: Collection[Ref]) -> StepResult:
    arrived = {key for key in keys if key.kind == UNPARSED_EVENT}
    if UNPARSED not in keys:
        if not arrived:
            return NOTHING
        ours = select(events.c.type).where(_is_unparsed(pass_))
        if pass_.connection.execute(ours.offset(COUNTED_AT_ONCE).limit(1)).first() is not None:
            # The count is due at the end of a fixed interval, so more events cannot put it off.
            began_at = pass_.now - (pass_.now - EPOCH) % COUNTED_EVERY
            return StepResult(checked=arrived, timers=[Timer(UNPARSED, began_at + COUNTED_EVERY)])
    return StepResult(findings=list(_count_unparsed(pass_)), checked=arrived | {UNPARSED})


def _is_unparsed(pass_: Pass) -> ColumnElement[bool]:
    ours = events.c.account == pass_.account
    return ours & events.c.problem.is_not(None) & LATEST_EVENT & event_counts(events)


def _count_unparsed(pass_: Pass) -> Iterator[Finding]:
    """There is one case for each event type, and another event of that type reopens it."""
    by_type = (
        select(events.c.type, func.count(), func.min(events.c.problem))
        .where(_is_unparsed(pass_))
        .group_by(events.c.type)
    )
    for event_type, number, problem in pass_.connection.execute(by_type).all():
        summary = msg(
            "Events of type {type} kept but not applied ({problem}): {n}",
            type=event_type,
            problem=problem,
            n=number,
        )
        yield Finding(UNPARSED, CaseKind.UNKNOWN_EVENT, summary, event_type)
