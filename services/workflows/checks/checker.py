"""One account's outside work: requested checks, due inquiries, lists and the shop."""

from threading import Event

from sqlalchemy import select

from services.core.desk import Desk
from services.core.loops import Loop
from services.domain.errors import CouldNotCheck
from services.domain.text import Message, msg
from services.providers.base import Provider
from services.state.inquiry.inquirer import Inquirer
from services.state.inquiry.listing import list_period, listing_job
from services.state.inquiry.queue import enqueue
from services.state.projection import catch_up
from services.store.leases import LEASE, renewing, unleased
from services.store.periodic import PeriodicJob
from services.store.rows import columns_for
from services.store.subjects import lock_account
from services.store.tables.work import runs
from services.workflows.checks.runs import Run, Step, remaining
from services.workflows.checks.scope import questions_in
from services.workflows.checks.shop_sync import in_one, shop_sync_job


class Checker:
    def __init__(self, desk: Desk, provider: Provider) -> None:
        self._desk = desk
        self._provider = provider
        self._inquirer = Inquirer(desk, provider)
        self._listing = listing_job(desk, provider)
        has_shop = desk.shops_of(provider.name)
        self._shop_sync = shop_sync_job(desk, provider.name) if has_shop else None

    def loops(self) -> list[Loop]:
        jobs = [job for job in (self._shop_sync, self._listing) if job]
        return [*map(self._loop_for, jobs), Loop(f"{self._provider.name} inquiries", self.turn)]

    def turn(self, stop: Event) -> bool:
        began = [self._begin(run) for run in self._runs_at(Step.SYNCING) if self._lease(run)]
        asked = self._inquirer.ask_due(stop)
        finished = [run for run in self._runs_at(Step.ASKING) if self._finish(run, stop)]
        return bool(began or asked or finished)

    def _loop_for(self, job: PeriodicJob) -> Loop:
        desk = self._desk
        return Loop(f"{job.account} {job.name}", lambda _: job.run_if_due(desk.db, desk.clock))

    def _runs_at(self, step: Step) -> list[Run]:
        query = select(*columns_for(runs, Run)).filter_by(account=self._provider.name, step=step)
        query = query.where(unleased(runs, self._desk.clock()))
        with self._desk.db.read() as connection:
            return [Run(*row) for row in connection.execute(query.order_by(runs.c.id))]

    def _lease(self, run: Run) -> bool:
        now = self._desk.clock()
        taking = runs.update().filter_by(id=run.id, step=Step.SYNCING).where(unleased(runs, now))
        with self._desk.db.write() as connection:
            return connection.execute(taking.values(leased_until=now + LEASE)).rowcount == 1

    def _begin(self, run: Run) -> Run:
        desk = self._desk
        this = runs.update().filter_by(id=run.id, step=Step.SYNCING)
        with renewing(desk.db, desk.clock, this):
            failure = self._sync(run)
            catch_up(desk)
            self._plan(run)
        with desk.db.write() as connection:
            begun = {"step": Step.ASKING, "planned": remaining(connection, run.id)}
            connection.execute(this.values(failure=failure, leased_until=None, **begun))
        return run

    def _plan(self, run: Run) -> None:
        desk, provider = self._desk, self._provider
        for questions in questions_in(desk, provider, run.scope):
            with desk.db.write() as connection:
                lock_account(connection, provider.name)
                enqueue(connection, provider.name, questions, run.id)
            desk.db.give_way()

    def _sync(self, run: Run) -> Message | None:
        desk, failures = self._desk, []
        shop_sync = self._shop_sync and shop_sync_job(desk, run.account, run.scope)
        if why := shop_sync and shop_sync.run(desk.db, desk.clock):
            failures.append(msg("The shop could not be read: {why}", why=why))
        if why := self._list(run):
            failures.append(msg("The provider's list could not be read: {why}", why=why))
        return in_one(failures)

    def _list(self, run: Run) -> Message | None:
        desk = self._desk
        failure = self._listing.run(desk.db, desk.clock)
        if run.period_from and not failure:
            try:
                list_period(desk, self._provider, run.period_from, run.period_to or desk.clock())
            except CouldNotCheck as error:
                return error.message
        return failure

    def _finish(self, run: Run, stop: Event) -> bool:
        desk = self._desk
        with desk.db.read() as connection:
            if remaining(connection, run.id):
                return False
        # An answer may raise a question of its own, such as a renewal's subscription.
        catch_up(desk)
        if self._inquirer.ask_due(stop):
            catch_up(desk)
        with desk.db.write() as connection:
            done = runs.update().filter_by(id=run.id, step=Step.ASKING)
            connection.execute(done.values(step=Step.DONE, finished_at=desk.clock()))
        return True
