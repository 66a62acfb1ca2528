"""What each decision does to its case."""

from dataclasses import dataclass, replace
from datetime import timedelta

from sqlalchemy import Connection

from services.actions.requests import ActionName, request_action
from services.decisions.evidence import Known
from services.decisions.inquiring import require_known_outcome
from services.decisions.model import Action, may_approve
from services.decisions.queries import decision_on
from services.decisions.steps import (
    approval_step,
    is_due_to_cancel,
    refund_due,
    refund_step,
    update_step,
)
from services.desk import Desk
from services.domain.actors import Actor, Forbidden, Proof
from services.domain.errors import InputError
from services.domain.findings import CaseKind
from services.domain.text import Message, msg, storable
from services.reconciliation.queries import load_comparison
from services.review.model import Awaits, Case, CaseState
from services.review.records import cases_by
from services.store.rows import insert
from services.store.tables.facts import links

AWAITED_FOR = timedelta(days=3)

# The case afterwards, and what to keep with the evidence.
Effect = tuple[Case, dict[str, str]]


@dataclass(frozen=True)
class Request:
    actor: Actor
    action: Action
    reason: str
    order_id: str
    despite_dispute: bool


def take_effect(desk: Desk, connection: Connection, known: Known, request: Request) -> Effect:
    match request.action:
        case Action.UPDATE:
            return _update(desk, connection, known, request)
        case Action.REFUND | Action.APPROVE:
            return _refund(desk, connection, known, request)
        case Action.LINK:
            return _link(desk, connection, known, request)
        case Action.ESCALATE:
            return known.case.moved(CaseState.ESCALATED, desk.clock()), {}
    return known.case.moved(CaseState.RESOLVED, desk.clock()), {}


def _update(desk: Desk, connection: Connection, known: Known, request: Request) -> Effect:
    case = known.case
    _require_ground(connection, known, unless_awaited={Awaits.APPROVAL, Awaits.REFUND})
    step = update_step(known)
    if name := automatic_action(desk, known):
        request_action(connection, case, name, desk.clock())
        step = msg("paydesk does this itself: {step}", step=step)
    return _awaiting(desk, case, request, Awaits.UPDATE, step), {}


def automatic_action(desk: Desk, known: Known) -> ActionName | None:
    """What paydesk would do itself on a decision to update."""
    case, state = known.case, known.state
    if case.account not in desk.accounts or state is None:
        return None
    if is_due_to_cancel(case):
        name = ActionName.CANCEL_SUBSCRIPTION
    elif case.kind == CaseKind.PAID_NOT_RECORDED and desk.shops_of(case.account):
        if known.ordered != state.money or known.refunded:
            return None
        name = ActionName.UPDATE_ORDER
    else:
        return None
    return name if name in desk.account(case.account).settings.actions else None


def _refund(desk: Desk, connection: Connection, known: Known, request: Request) -> Effect:
    case, actor = known.case, request.actor
    _require_ground(connection, known, unless_awaited=set(Awaits))
    amount = refund_due(known)
    if known.open_disputes and not request.despite_dispute:
        raise InputError(
            "This payment has an open chargeback ({ids}): with a refund, you may pay twice. "
            "To go on, confirm that you refund despite the chargeback.",
            ids=", ".join(known.open_disputes),
        )
    awaits, step = Awaits.REFUND, refund_step(known, amount)
    if request.action is Action.APPROVE:
        proposal = decision_on(connection, case.id, case.version - 1)
        if not (proposal and may_approve(actor, proposal)):
            raise Forbidden("A refund is approved by a second person, signed in to the dashboard.")
        if proposal.evidence["refund"] != str(amount):
            raise InputError("The refund would now be {amount}. Propose it again.", amount=amount)
    elif desk.settings.dashboard.has_sign_in or actor.proof is Proof.SIGNED_IN:
        awaits, step = Awaits.APPROVAL, approval_step(amount, actor.name)
    return _awaiting(desk, case, request, awaits, step), {"refund": str(amount)}


def _link(desk: Desk, connection: Connection, known: Known, request: Request) -> Effect:
    case, order_id = known.case, request.order_id
    desk.account(case.account)
    if not order_id:
        raise InputError("Name the order to link the payment to.")
    order = load_comparison(connection, case.account, order_id)
    if order is None or order.shop_status is None:
        raise InputError("The shop's data has no order {order}.", order=repr(order_id))
    if known.state and known.state.order_id == order_id:
        raise InputError("The payment belongs to order {order} already.", order=order_id)
    link = {"kind": case.object_kind, "object_id": case.object_id, "order_id": order_id}
    author = {"by": storable(request.actor.name), "at": desk.clock()}
    insert(connection, links, [{"account": case.account, **link, **author}])
    return case.moved(CaseState.RESOLVED, desk.clock()), {"linked_to": order_id}


def _require_ground(connection: Connection, known: Known, unless_awaited: set[Awaits]) -> None:
    """One payment can have several cases; it must not be both kept and given back."""
    case = known.case
    if not case.present:
        raise InputError("The cause of {id} no longer shows in the facts.", id=case.id)
    require_known_outcome(known)
    for other in cases_by(connection, case.account, "object_id", {case.object_id or ""}):
        if other.id != case.id and other.awaits in unless_awaited:
            raise InputError(
                "Exception {other} about the same payment awaits its {what}. Finish that first.",
                other=other.id,
                what=other.awaits,
            )


def _awaiting(desk: Desk, case: Case, request: Request, awaits: Awaits, step: Message) -> Case:
    now = desk.clock()
    return replace(
        case.moved(CaseState.AWAITING, now),
        assignee=case.assignee or storable(request.actor.name),
        awaiting_until=now + AWAITED_FOR,
        awaits=awaits,
        next_step=step,
    )
