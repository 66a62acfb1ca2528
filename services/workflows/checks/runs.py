"""Requesting a check and following it. It has one run for each account, which any worker does."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import func, select

from services.core.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.errors import InputError
from services.domain.text import Message
from services.state.inquiry.queue import CHECKS, count_of_runs
from services.state.reconciliation.queries import result_counts
from services.store.jobs import AT_ONCE, Job, enqueue
from services.store.rows import columns_for, insert, new_id
from services.store.tables.work import runs
from services.workflows.checks.scope import Scope


class RunStep(StrEnum):
    SYNCING = "syncing"
    ASKING = "asking"
    DONE = "done"


@dataclass(frozen=True)
class Run:
    id: str
    check_id: str
    account: str
    by: str
    requested_at: datetime
    period_from: datetime | None
    period_to: datetime | None
    step: str
    planned: int
    failed: int
    # Why the shop or a provider's list could not be read.
    failure: Message | None
    finished_at: datetime | None

    @property
    def scope(self) -> Scope:
        return Scope(self.requested_at, self.period_from, self.period_to)


@dataclass(frozen=True)
class CheckProgress:
    runs: list[Run]
    remaining: int

    @property
    def id(self) -> str:
        return self.runs[0].check_id

    @property
    def planned(self) -> int:
        return sum(run.planned for run in self.runs)

    @property
    def asked(self) -> int:
        return max(0, self.planned - self.remaining)

    @property
    def failed(self) -> int:
        return sum(run.failed for run in self.runs)

    @property
    def finished_at(self) -> datetime | None:
        times = [run.finished_at for run in self.runs if run.finished_at]
        return max(times) if len(times) == len(self.runs) else None


def request_check(
    desk: Desk,
    actor: Actor,
    account: str | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
) -> str:
    """Returns the check's id. Workers carry it out."""
    actor.require(Role.SUPPORT)
    accounts = [desk.account(account).name] if account else list(desk.accounts)
    if not accounts:
        raise InputError("No account is configured yet.")
    if start and end and start >= end:
        raise InputError("The period must begin before it ends.")
    check = {
        "check_id": new_id(),
        "by": actor.name,
        "requested_at": desk.clock(),
        "period_from": start,
        "period_to": end,
        "step": RunStep.SYNCING,
        "planned": 0,
        "failed": 0,
    }
    ids = {name: new_id() for name in accounts}
    with desk.db.write() as connection:
        insert(connection, runs, [check | {"id": ids[name], "account": name} for name in ids])
        enqueue(connection, [Job(CHECKS.name, name, ids[name], AT_ONCE) for name in ids])
    return str(check["check_id"])


def load_check(desk: Desk, check_id: str | None = None) -> CheckProgress | None:
    """Without an id, this loads the latest check."""
    with desk.db.read() as connection:
        check_id = check_id or connection.scalar(select(func.max(runs.c.check_id)))
        query = select(*columns_for(runs, Run)).where(runs.c.check_id == check_id)
        parts = [Run(*row) for row in connection.execute(query.order_by(runs.c.account))]
        # Nobody will carry on the run of an account that has left the configuration.
        parts = [run for run in parts if run.account in desk.accounts]
        asking = [run.id for run in parts if run.step == RunStep.ASKING]
        return CheckProgress(parts, count_of_runs(connection, asking)) if parts else None


def results_of(desk: Desk, check: CheckProgress) -> dict[str, int]:
    """Today's counts for the check's accounts and dates, as the Reconciliation page has them."""
    counted: Counter[str] = Counter()
    # A check of everything also counts a shop's orders at an account that is no longer configured.
    first, accounts = check.runs[0], {run.account for run in check.runs}
    for account in [None] if accounts == desk.accounts.keys() else accounts:
        counts = result_counts(desk, account, first.period_from, first.period_to)
        counted.update({standing.value: number for standing, number in counts.items()})
    return dict(counted)
