"""Asking again as soon as a provider's API is back.

The wait after a failed inquiry grows to hours. So while any has failed, a probe asks the API each
minute about an id that does not exist. That also tells an outage from one object's bad answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, and_, bindparam, exists, func, select

from services.core.desk import Desk
from services.core.loops import Loop, periodic_loop
from services.domain.errors import CouldNotCheck, InputError
from services.domain.objects import Lookup, Ref
from services.domain.text import Message
from services.providers.base import Provider
from services.state.inquiry.asking import unreadable
from services.state.inquiry.pacer import api_for
from services.state.inquiry.queue import enqueue, waiting_by
from services.state.passes import Question
from services.store.dirty import lock_account
from services.store.periodic import PeriodicJob, periodic_queue, periodic_status
from services.store.rows import delete, inserting, new_id, upsert
from services.store.tables.facts import accounts
from services.store.tables.work import failed_inquiries as failed
from services.store.tables.work import periodic_results

PROBE = "api probe"
EVERY = timedelta(minutes=1)
CHUNK = 1000


def note_failures(
    connection: Connection, account: str, batch: Sequence[Question], now: datetime
) -> None:
    if batch:
        noting = inserting(connection, failed)
        earlier = func.coalesce(failed.c.probe_at, noting.excluded.probe_at)
        noting = noting.on_conflict_do_update(
            index_elements=list(failed.primary_key), set_={"probe_at": earlier}
        )
        waiting = {"probe_at": now + EVERY, "retried": False}
        connection.execute(noting, [_row_for(account, question) | waiting for question in batch])


def forget_failures(connection: Connection, account: str, batch: Sequence[Question]) -> None:
    delete(connection, failed, [_row_for(account, question) for question in batch])


def _row_for(account: str, question: Question) -> dict[str, object]:
    asked_for = dict(zip(("for_kind", "for_key"), question.key, strict=True))
    return {"account": account, "due_at": question.due_at, **question.lookup._asdict(), **asked_for}


def all_were_asked(connection: Connection, account: str, due_by: datetime) -> bool:
    """Whether each inquiry due by then was answered, or failed again although the API was up."""
    waiting = exists().where(waiting_by(account, due_by))
    in_doubt = exists().where(_awaits_probe(account), failed.c.due_at <= due_by)
    return not connection.scalar(select(waiting | in_doubt))


@dataclass(frozen=True)
class ApiFailure:
    since: datetime
    why: Message


def api_failure(connection: Connection, account: str) -> ApiFailure | None:
    """Returns None unless the last probe failed."""
    probe = periodic_status(connection, account, PROBE)
    if not (probe and probe.failure and probe.failing_since):
        return None
    first = connection.scalar(select(func.min(failed.c.probe_at)).where(_awaits_probe(account)))
    since = min(probe.failing_since, first - EVERY) if first else probe.failing_since
    return ApiFailure(since, probe.failure)


def probe_loop(desk: Desk, provider: Provider) -> Loop:
    job = PeriodicJob(provider.name, PROBE, EVERY, lambda _since: _probe(desk, provider))
    return replace(periodic_loop(desk, job), triggers=[_accounts_to_probe])


_IN_TROUBLE = select(accounts.c.name).where(
    exists().where(failed.c.account == accounts.c.name, failed.c.probe_at <= bindparam("now"))
    | exists().where(
        periodic_results.c.account == accounts.c.name,
        periodic_results.c.name == PROBE,
        periodic_results.c.failure.is_not(None),
    )
)


def _accounts_to_probe(connection: Connection, now: datetime) -> set[str]:
    """An API is probed only after an inquiry or the last probe has failed."""
    in_trouble = set(connection.scalars(_IN_TROUBLE, {"now": now}))
    return in_trouble and in_trouble & periodic_queue(PROBE).accounts_with_work(connection, now)


def _awaits_probe(account: str) -> ColumnElement[bool]:
    return and_(failed.c.account == account, failed.c.probe_at.is_not(None))


def _probe(desk: Desk, provider: Provider) -> None:
    if provider.inquiries is None:
        return
    try:
        provider.inquiries.probe(api_for(desk, provider), f"paydesk-probe-{new_id()[-16:]}")
    except (CouldNotCheck, InputError) as error:
        with desk.db.write() as connection:
            lock_account(connection, provider.name)
            spent = failed.update().where(_awaits_probe(provider.name), failed.c.retried)
            connection.execute(spent.values(retried=False))
        why = unreadable(error) if isinstance(error, InputError) else error.message
        raise CouldNotCheck("{why}", why=why) from None
    while _retry_some(desk, provider.name):
        desk.db.give_way()


def _retry_some(desk: Desk, account: str) -> bool:
    """Queues a chunk of failed inquiries again, and returns whether more may be left.

    Each is queued once for each outage, so that one that always fails keeps its growing wait.
    """
    untried = select(failed).where(_awaits_probe(account), ~failed.c.retried).limit(CHUNK)
    with desk.db.write() as connection:
        lock_account(connection, account)
        rows = connection.execute(untried).all()
        questions = [
            Question(Lookup(r.kind, r.value, r.by_request), r.due_at, Ref(r.for_kind, r.for_key))
            for r in rows
        ]
        enqueue(connection, account, questions)
        upsert(connection, failed, [r._asdict() | {"retried": True} for r in rows])
        if len(rows) < CHUNK:
            connection.execute(failed.update().where(_awaits_probe(account)).values(probe_at=None))
    return len(rows) == CHUNK
