"""Recording a decision: once for each version of a case."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from sqlalchemy import Connection

from services.access import audit
from services.actions.requests import withdraw_actions
from services.decisions.effects import Request, take_effect
from services.decisions.evidence import load_known
from services.decisions.inquiring import inquire_about
from services.decisions.model import (
    IN_BULK,
    INQUIRES_FIRST,
    Action,
    Decision,
    Outdated,
    actions_for,
    bounded,
)
from services.decisions.queries import decision_on
from services.derivation import deriving
from services.desk import Desk
from services.domain.actors import Actor
from services.domain.errors import CouldNotCheck, InputError
from services.domain.objects import MAX_ID_LENGTH
from services.domain.text import Message, storable
from services.review.model import Case
from services.review.queries import get_case
from services.review.records import Change, load_case, lock_case, save
from services.store.rows import as_values
from services.store.seals import insert_sealed
from services.store.tables.review import decisions


@dataclass(frozen=True)
class BulkResult:
    decided: list[Case]
    # Why, by the case's id.
    refused: dict[str, Message]


def decide(
    desk: Desk,
    actor: Actor,
    case_id: str,
    version: int,
    action: str,
    reason: str,
    *,
    order_id: str = "",
    despite_dispute: bool = False,
) -> Case:
    """Returns the case as it is afterwards. `order_id` is the order to link the payment to."""
    request = _request(actor, action, reason, order_id, despite_dispute)
    with desk.db.read() as connection:
        case = load_case(connection, case_id)
        _require_version(connection, case, version)
    if request.action not in actions_for(case):
        raise InputError(
            "{action} does not apply to {id}. Choose from: {choices}.",
            action=request.action,
            id=case.id,
            choices=", ".join(actions_for(case)),
        )
    if request.action in INQUIRES_FIRST:
        inquire_about(desk, actor, case)
    with _transaction(desk, case) as connection:
        case = lock_case(connection, case.id)
        _require_version(connection, case, version)
        _record(desk, connection, case, request)
    return get_case(desk, case.id)


def decide_many(
    desk: Desk, actor: Actor, seen: Sequence[Case], action: str, reason: str
) -> BulkResult:
    """One decision for each case, as it was seen. A refusal of one does not stop the others."""
    if _request(actor, action, reason, "", False).action not in IN_BULK:
        raise InputError("{action} is decided one exception at a time.", action=action)
    if action == Action.UPDATE and len({case.kind for case in seen}) > 1:
        raise InputError("An update means something else for each kind: select one kind only.")
    result = BulkResult([], {})
    for case in seen:
        try:
            result.decided.append(decide(desk, actor, case.id, case.version, action, reason))
        except (InputError, CouldNotCheck) as error:
            result.refused[case.id] = error.message
    return result


def _request(
    actor: Actor, action: str, reason: str, order_id: str, despite_dispute: bool
) -> Request:
    if action not in set(Action):
        raise InputError("There is no decision {action}.", action=repr(action[:40]))
    actor.require_named(Action(action).least_role)
    if not (reason := bounded(reason)):
        raise InputError("Give a reason: it is recorded with the decision.")
    return Request(actor, Action(action), reason, bounded(order_id, MAX_ID_LENGTH), despite_dispute)


def _require_version(connection: Connection, case: Case, version: int) -> None:
    if version == case.version:
        return
    if 0 < version < case.version and (earlier := decision_on(connection, case.id, version)):
        raise Outdated(
            "{id} was already decided by {name} ({action}). This decision was not recorded.",
            id=case.id,
            name=earlier.by,
            action=earlier.action,
        )
    raise Outdated(
        "{id} has changed: it is {state} at version {current}, not {version}. "
        "This decision was not recorded. Look at it again: {summary}",
        id=case.id,
        state=case.state,
        current=case.version,
        version=version,
        summary=case.summary,
    )


def _transaction(desk: Desk, case: Case) -> AbstractContextManager[Connection]:
    """The cases of an account that has left the configuration can still be closed."""
    if case.account not in desk.accounts:
        return desk.db.write()
    return deriving(desk, case.account, case.subject, case.about or case.subject)


def _record(desk: Desk, connection: Connection, case: Case, request: Request) -> None:
    actor, now = request.actor, desk.clock()
    known = load_known(connection, case)
    withdraw_actions(desk, connection, case, now)
    decided, details = take_effect(desk, connection, known, request)
    decision = Decision(
        account=case.account,
        case_id=case.id,
        version=case.version,
        action=request.action,
        reason=request.reason,
        by=storable(actor.name),
        proof=actor.proof,
        at=now,
        evidence=known.snapshot() | details,
    )
    insert_sealed(desk.keyring, connection, decisions, [as_values(decision)])
    save(desk, connection, [Change(decided)], now)
    recorded = {"decision": request.action, "version": case.version, "reason": request.reason}
    audit.record(desk, connection, actor, "decision", case.id, **recorded, **decision.evidence)
