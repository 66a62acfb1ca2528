"""Tells whether polling works, and so whether the board has every chargeback."""

from dataclasses import dataclass
from datetime import datetime

from services.core.desk import Desk
from services.domain.objects import Kind
from services.domain.text import Message, msg
from services.state.inquiry.listing import EVERY, LISTING
from services.store.periodic import PeriodicStatus, periodic_status

STALE_AFTER = 2 * EVERY


@dataclass(frozen=True)
class Polling:
    account: str
    succeeded_at: datetime | None
    # Why chargebacks may be missing.
    problem: Message | None


def polling_of(desk: Desk) -> list[Polling]:
    """For each account whose provider lists chargebacks."""
    names = [name for name, it in desk.accounts.items() if Kind.CHARGEBACK in it.listable]
    with desk.db.read() as connection:
        statuses = {name: periodic_status(connection, name, LISTING) for name in names}
    return [
        Polling(name, status.succeeded_at if status else None, _problem(status, desk.clock()))
        for name, status in statuses.items()
    ]


def _problem(status: PeriodicStatus | None, now: datetime) -> Message | None:
    if status and status.failure:
        return msg("The provider's list could not be read: {why}.", why=status.failure)
    if status is None or status.succeeded_at is None:
        return msg("The provider's list has not been read yet.")
    if now - status.succeeded_at > STALE_AFTER:
        return msg("The provider's list has not been read lately. Is the worker running?")
    return None
