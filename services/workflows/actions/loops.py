"""Carrying actions out: read back, call if it is still wanted, and record what came of it."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from threading import Event

from sqlalchemy import Update, exists, select

from services.core.access import audit
from services.core.desk import Desk
from services.core.loops import Loop
from services.domain.actors import SYSTEM
from services.domain.errors import CouldNotCheck, InputError
from services.domain.text import Message, msg
from services.state.cases.model import CaseState
from services.state.cases.records import Change, What, lock_case, save
from services.store.rows import AnySelect, columns_for
from services.store.subjects import lock_account
from services.store.tables.review import actions
from services.workflows.actions.kinds import read_back
from services.workflows.actions.requests import WITHDRAWN_NOTE, ActionRequest, ActionState

# If its worker dies, another takes the action over after this long.
LEASE = timedelta(minutes=10)
RETRY_WAITS = tuple(timedelta(minutes=minutes) for minutes in (1, 2, 5, 15, 30, 60, 120))


def action_loops(desk: Desk) -> list[Loop]:
    """Also for accounts whose actions are off: one asked for earlier must be settled."""
    return [Loop(f"{name} actions", partial(_turn, desk, name)) for name in desk.accounts]


def _turn(desk: Desk, account: str, stop: Event) -> bool:
    worked = False
    while not stop.is_set() and (request := _lease_next(desk, account)):
        worked = True
        try:
            _finish(desk, request, *_carry_out(desk, request))
        except InputError as error:
            note = msg("paydesk could not carry out the update: {why}", why=error.message)
            _finish(desk, request, ActionState.FAILED, note)
        except CouldNotCheck as error:
            _try_later(desk, request, error.message)
    return worked


def _due(account: str, now: datetime) -> AnySelect:
    of_the_case = actions.alias()
    leased = exists().where(
        of_the_case.c.case_id == actions.c.case_id, of_the_case.c.leased_until > now
    )
    query = select(*columns_for(actions, ActionRequest))
    waiting = query.filter_by(state=ActionState.PENDING, account=account)
    return waiting.where(actions.c.due_at <= now, ~leased).order_by(actions.c.due_at).limit(1)


def _lease_next(desk: Desk, account: str) -> ActionRequest | None:
    now = desk.clock()
    with desk.db.read() as connection:
        if connection.execute(_due(account, now)).first() is None:
            return None
    with desk.db.write() as connection:
        lock_account(connection, account)
        row = connection.execute(_due(account, now)).first()
        if row is None:
            return None
        request = replace(ActionRequest(*row), attempts=row.attempts + 1)
        leasing = _row(request).values(attempts=request.attempts, leased_until=now + LEASE)
        connection.execute(leasing)
    return request


def _carry_out(desk: Desk, request: ActionRequest) -> tuple[ActionState, Message]:
    reading = read_back(desk, request)
    allowed = request.name in desk.account(request.account).settings.actions
    if reading.has_result and request.called:
        if reading.complete and allowed:
            reading.complete()
        return ActionState.DONE, reading.done_note
    if reading.has_result:
        return ActionState.WITHDRAWN, WITHDRAWN_NOTE
    if not allowed:
        raise InputError("the account's actions no longer list {name}", name=request.name)
    if not _commit_to_call(desk, request):
        return ActionState.WITHDRAWN, WITHDRAWN_NOTE
    reading.call()
    # If this fails, the next sync or inquiry shows the result.
    with suppress(CouldNotCheck, InputError):
        read_back(desk, request)
    return ActionState.DONE, reading.done_note


def _commit_to_call(desk: Desk, request: ActionRequest) -> bool:
    """False if the case has moved on, or another worker has taken over."""
    with desk.db.write() as connection:
        if not request.is_wanted_by(lock_case(connection, request.case_id)):
            return False
        return connection.execute(_row_if_mine(request).values(called=True)).rowcount == 1


def _try_later(desk: Desk, request: ActionRequest, why: Message) -> None:
    if request.attempts > len(RETRY_WAITS):
        note = msg("paydesk gave up. Check whether the update was made. Last error: {why}", why=why)
        _finish(desk, request, ActionState.FAILED, note)
        return
    due_at = desk.clock() + RETRY_WAITS[request.attempts - 1]
    with desk.db.write() as connection:
        case = lock_case(connection, request.case_id)
        later = _row_if_mine(request).values(due_at=due_at, leased_until=None, failure=why)
        if connection.execute(later).rowcount and why != request.failure:
            note = msg("paydesk could not finish the update, and tries again: {why}", why=why)
            save(desk, connection, [Change(case, What.ACTION, note)], desk.clock())


def _finish(desk: Desk, request: ActionRequest, state: ActionState, note: Message) -> None:
    with desk.db.write() as connection:
        case = lock_case(connection, request.case_id)
        mine = connection.execute(_row_if_mine(request).values(state=state)).rowcount
        connection.execute(
            _row(request).filter_by(attempts=request.attempts).values(leased_until=None)
        )
        if not mine:
            return
        change = Change(case, What.ACTION, note)
        if state is ActionState.FAILED and request.is_wanted_by(case):
            change = Change(case.moved(CaseState.OPEN, desk.clock()), What.REOPENED, note)
        save(desk, connection, [change], desk.clock())
        audit.record(desk, connection, SYSTEM, request.name, case.id, result=state, note=note)


def _row(request: ActionRequest) -> Update:
    return actions.update().filter_by(case_id=request.case_id, version=request.version)


def _row_if_mine(request: ActionRequest) -> Update:
    return _row(request).filter_by(state=ActionState.PENDING, attempts=request.attempts)
