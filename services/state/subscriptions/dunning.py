"""How many periods in a row are unpaid, and what the account's policy makes of that."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from dateutil.relativedelta import relativedelta

from services.domain.billing import BILLED, Period, PeriodState, period_number
from services.domain.text import Message, msg
from services.providers.settings import Dunning
from services.state.objects.state import ObjectState
from services.state.subscriptions.model import Arrears, DunningLevel


def count_failed(state: ObjectState, periods: Sequence[Period]) -> Arrears:
    """Counts closed periods back from the newest, up to one that was paid or may have been."""
    closed: list[int] = []
    doubt = None
    # The current period may not have been charged yet.
    expected = (period_number(state.period) or 0) - 1
    for period in reversed(periods):
        if period.number < expected or period.state == PeriodState.UNKNOWN:
            doubt = _unknown(max(expected, period.number))
            break
        if period.state == PeriodState.PAID:
            break
        if period.state == PeriodState.CLOSED:
            closed.append(period.number)
        expected = period.number - 1
    return Arrears(len(closed), min(closed, default=None), doubt=doubt)


def _unknown(number: int) -> Message:
    return msg("Whether period {number} was paid is not known yet.", number=number)


def add_unbilled(
    arrears: Arrears, periods: Sequence[Period], cycle: relativedelta | None, now: datetime
) -> Arrears:
    """Adds the periods that were never billed: a payment-first contract stops after a closed
    period.
    """
    charged = [period for period in periods if period.state != PeriodState.OPEN]
    if not (arrears.failed_periods and charged[-1].state == PeriodState.CLOSED):
        return arrears
    closed_at = charged[-1].changed_at
    if cycle is None or closed_at is None:
        return arrears
    unbilled = 0
    while closed_at + cycle * (unbilled + 1) <= now:
        unbilled += 1
    return replace(
        arrears,
        failed_periods=arrears.failed_periods + unbilled,
        unbilled=unbilled,
        grew_at=closed_at + cycle * unbilled if unbilled else None,
        grows_at=closed_at + cycle * (unbilled + 1),
    )


def level_of(
    policy: Dunning | None, state: ObjectState, failed_periods: int
) -> DunningLevel | None:
    if policy is None or state.phase not in BILLED or not state.is_sound:
        return None
    if policy.cancel_after and failed_periods >= policy.cancel_after:
        return DunningLevel.CANCEL
    if policy.suspend_after and failed_periods >= policy.suspend_after:
        return DunningLevel.SUSPEND
    return None
