"""Comments on, assigns and snoozes cases. These decide nothing, so a case keeps its version."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from services.core.access import audit
from services.core.access.people import actor_named
from services.core.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.clock import local_time
from services.domain.errors import InputError
from services.domain.text import msg
from services.state.cases.model import Case, CaseState
from services.state.cases.records import CaseUpdate, HistoryKind, lock_case, save
from services.workflows.decisions.model import bounded

MAX_NAME_LENGTH = 254
LONGEST_SNOOZE = timedelta(days=30)


def comment(desk: Desk, actor: Actor, case_id: str, text: str) -> None:
    def change(case: Case) -> CaseUpdate:
        if not (typed := bounded(text)):
            raise InputError("The comment is empty.")
        return CaseUpdate(case, HistoryKind.COMMENT, msg("{text}", text=typed))

    _apply(desk, actor, case_id, change)


def assign(desk: Desk, actor: Actor, case_id: str, assignee: str) -> None:
    """An empty name takes the assignee off."""

    def change(case: Case) -> CaseUpdate:
        name = bounded(assignee, MAX_NAME_LENGTH)
        if not name and case.state == CaseState.AWAITING:
            raise InputError("An exception that awaits a result needs an assignee.")
        if name and desk.settings.dashboard.has_sign_in:
            name = actor_named(desk, name).name
        note = msg("Assigned to {name}", name=name) if name else msg("Assigned to nobody")
        return CaseUpdate(replace(case, assignee=name or None), HistoryKind.ASSIGNED, note)

    _apply(desk, actor, case_id, change)


def snooze(desk: Desk, actor: Actor, case_id: str, until: datetime | None) -> None:
    """Hides the case from the queue until then, or until it changes. None brings it back."""

    def change(case: Case) -> CaseUpdate:
        note = msg("Back in the queue")
        if until:
            if refusal := snooze_refusal(actor, case, until, desk.clock()):
                raise refusal
            note = msg("Snoozed until {time}", time=local_time(until, UTC))
        return CaseUpdate(replace(case, snoozed_until=until), HistoryKind.SNOOZED, note)

    _apply(desk, actor, case_id, change)


def snooze_refusal(actor: Actor, case: Case, until: datetime, now: datetime) -> InputError | None:
    if case.state == CaseState.RESOLVED:
        return InputError("{id} is resolved already.", id=case.id)
    if case.state == CaseState.AWAITING and not actor.may(Role.FINANCE):
        # A hidden case's proposed refund or next step could expire unnoticed.
        return InputError("Only the finance role can snooze an exception that has been decided.")
    if not now < until <= now + LONGEST_SNOOZE:
        return InputError("A snooze ends within the next {days} days.", days=LONGEST_SNOOZE.days)
    if case.due_at and until >= case.due_at:
        return InputError("A snooze must end before the exception's deadline.")
    return None


def _apply(desk: Desk, actor: Actor, case_id: str, make: Callable[[Case], CaseUpdate]) -> None:
    actor.require_named(Role.SUPPORT)
    with desk.db.write() as connection:
        change = make(lock_case(connection, case_id))
        save(desk, connection, [change], desk.clock(), actor)
        audit.record(desk, connection, actor, str(change.what), change.case.id, note=change.note)
