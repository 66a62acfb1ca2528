"""Making an account's due inquiries, concurrently up to its rate limit."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from math import ceil
from threading import Event
from time import monotonic

from services.core.desk import Desk
from services.domain.objects import Lookup, Ref
from services.domain.provenance import InquiryOutcome
from services.domain.text import msg
from services.providers.base import Provider
from services.state.inquiry import queue
from services.state.inquiry.asking import Asked, ask, record_answers
from services.state.inquiry.queue import INQUIRIES, question_of
from services.state.inquiry.retrying import forget_failures, note_failures
from services.state.objects.state import ObjectState, load_objects
from services.store.dirty import lock_account, mark_dirty
from services.store.jobs import Job
from services.store.tables.work import runs

MAX_CONCURRENT = 32
# After this many outages in a row, the other due inquiries fail without a call to the API.
GIVE_UP_AFTER = 20
# The pace of inquiries about objects that only refused requests name.
CLAIMED_PER_SECOND = 1
CLAIMED_BURST = 10
RECORD_EVERY_SECONDS = 0.2


class Inquirer:
    def __init__(self, desk: Desk, provider: Provider) -> None:
        self._desk = desk
        self._provider = provider
        self._concurrency = min(MAX_CONCURRENT, ceil(provider.settings.requests_per_second))
        self._claims_spent_until = 0.0
        self._outages: list[Asked] = []

    def ask_due(self, stop: Event | None = None) -> int:
        """Makes inquiries until none is due, and returns how many it made."""
        self._outages, made = [], 0
        in_flight: dict[Future[Asked], Job] = {}
        with ThreadPoolExecutor(self._concurrency, thread_name_prefix="inquiry") as pool:
            while True:
                room = 2 * self._concurrency - len(in_flight)
                for job, known in self._lease(0 if stop and stop.is_set() else room):
                    in_flight[pool.submit(self._ask, question_of(job).lookup, known)] = job
                if not in_flight:
                    return made
                wait(in_flight, RECORD_EVERY_SECONDS)
                done, _ = wait(in_flight, INQUIRIES.lease.total_seconds() / 4, FIRST_COMPLETED)
                answered = [(in_flight.pop(future), future.result()) for future in done]
                self._record(answered, still_asking=in_flight.values())
                made += len(done)

    def _lease(self, room: int) -> list[tuple[Job, ObjectState | None]]:
        desk, account = self._desk, self._provider.name
        now = desk.clock()
        spent = max(0.0, self._claims_spent_until - monotonic()) * CLAIMED_PER_SECOND
        limits = {False: room, True: min(room, int(CLAIMED_BURST - spent))}
        with desk.db.read() as connection:
            if not any(
                queue.due(connection, account, now, n, claimed=c) for c, n in limits.items()
            ):
                return []
        with desk.db.write() as connection:
            lock_account(connection, account)
            batch = queue.due(connection, account, now, room, claimed=False)
            claims = queue.due(connection, account, now, limits[True], claimed=True)
            leased = [
                job for due in batch + claims if (job := INQUIRIES.claim(connection, due, now))
            ]
            refs = [Ref(*question_of(job).lookup[:2]) for job in leased]
            known = load_objects(connection, account, set(refs))
        self._claims_spent_until = monotonic() + (spent + len(claims)) / CLAIMED_PER_SECOND
        return [(job, known.get(ref)) for job, ref in zip(leased, refs, strict=True)]

    def _ask(self, lookup: Lookup, known: ObjectState | None) -> Asked:
        if len(self._outages) >= GIVE_UP_AFTER:
            now = self._desk.clock()
            why = msg("not asked, as the API keeps failing: {why}", why=self._outages[-1].failure)
            return Asked(lookup, now, now, failure=why)
        asked = ask(self._desk, self._provider, lookup, known)
        if asked.outage:
            self._outages.append(asked)
        elif len(self._outages) < GIVE_UP_AFTER:
            self._outages = []
        return asked

    def _record(self, done: list[tuple[Job, Asked]], still_asking: Iterable[Job]) -> None:
        desk, account = self._desk, self._provider.name
        with desk.db.write() as connection:
            lock_account(connection, account)
            for job in still_asking:
                INQUIRIES.renew(connection, job, desk.clock())
            # A run or a genuine event may have adopted an inquiry while it was being made. One that
            # another worker has taken over counts for its run there.
            finished = [
                (INQUIRIES.finish(connection, j) or replace(j, parent=None), a) for j, a in done
            ]
            answered = [(question_of(job), asked) for job, asked in finished]
            # Anyone can send a refused request, so its inquiry is kept only if it finds something.
            kept = [
                (q, a) for q, a in answered if not q.claimed or a.outcome is InquiryOutcome.FOUND
            ]
            record_answers(desk, connection, account, [asked for _, asked in kept])
            note_failures(connection, account, [q for q, a in kept if a.failure], desk.clock())
            mark_dirty(connection, account, [question.key for question, _ in kept])
            forget_failures(connection, account, [q for q, a in answered if not a.failure])
            failed = Counter(job.parent for job, asked in finished if asked.failure)
            for run_id, number in failed.items():
                counted = runs.update().values(failed=runs.c.failed + number)
                connection.execute(counted.where(runs.c.id == run_id))
