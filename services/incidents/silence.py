"""Nothing arrives although the receiver is up and payments are waiting for news."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import func, select

from services.deliveries.filters import UNDELIVERED
from services.desk import listening_since
from services.domain.objects import Phase
from services.domain.provenance import Outcome
from services.incidents.signs import Sign, SignKind, last_arrival
from services.reconciliation.model import Result
from services.rounds import Round
from services.store.rows import of_account
from services.store.tables.comparisons import comparisons
from services.store.tables.state import deliveries, objects
from services.store.tables.work import listening

OVERDUE_AFTER = timedelta(hours=1)
# Notifications known to be due and missing.
ENOUGH_MISSING = 3
# With payments whose outcome is unknown. Abandoned checkouts look the same, so it takes more.
ENOUGH_WAITING = 5


def silences(round_: Round, known: Sequence[Sign], gaps: Sequence[Sign]) -> list[Sign]:
    """The known ones brought up to date, and any that has just begun."""
    arrived_at = last_arrival(round_.connection, round_.account)
    found = [
        replace(sign, ended_at=arrived_at)
        if sign.ended_at is None and arrived_at and arrived_at > sign.started_at
        else sign
        for sign in known
    ]
    if any(sign.ended_at is None for sign in (*found, *gaps)):
        return found
    first_start = round_.connection.scalar(
        select(listening.c.since).where(listening.c.account == round_.account)
    )
    if first_start is None:
        return found
    marks = [arrived_at, listening_since(round_.connection, round_.provider)]
    marks += [sign.ended_at for sign in (*found, *gaps)]
    began = _unanswered_since(round_, max(at for at in (first_start, *marks) if at))
    if began:
        found.append(Sign(SignKind.SILENCE, began - timedelta.resolution, None))
    return found


def _unanswered_since(round_: Round, since: datetime) -> datetime | None:
    """When the first of those began that should have been heard of, if they are enough."""
    provider, account, overdue = round_.provider, round_.account, round_.now - OVERDUE_AFTER
    missing = select(func.count(), func.min(deliveries.c.started_at)).where(
        UNDELIVERED,
        of_account(deliveries, account),
        deliveries.c.fails_at.is_not(None),
        deliveries.c.log_as_of.is_(None),
        deliveries.c.refusal.is_(None),
        deliveries.c.started_at > since,
        deliveries.c.started_at <= overdue,
    )
    unheard_of = select(func.count(), func.min(comparisons.c.happened_at)).where(
        comparisons.c.result == Result.UNCHECKED,
        of_account(comparisons, account),
        ~comparisons.c.other_method,
        comparisons.c.object_id.is_(None),
        comparisons.c.provider_status.is_(None),
        comparisons.c.happened_at > since,
        comparisons.c.happened_at <= overdue,
    )
    # One that the provider says is still pending explains its own silence.
    unchecked = select(func.count(), func.min(objects.c.asked_at)).where(
        objects.c.kind == provider.takes,
        of_account(objects, account),
        objects.c.phase == Phase.PENDING,
        objects.c.check_outcome == Outcome.UNCHECKED,
        objects.c.happened_at.between(since - OVERDUE_AFTER, overdue),
        objects.c.asked_at > since,
    )
    notified = provider.takes in provider.settings.notified
    queries = (missing, unheard_of, unchecked) if notified else (missing,)
    groups = [round_.connection.execute(query).one() for query in queries]
    if groups[0][0] < ENOUGH_MISSING and sum(number for number, _ in groups) < ENOUGH_WAITING:
        return None
    began: datetime = min(first_at for _, first_at in groups if first_at)
    return began
