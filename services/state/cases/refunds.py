"""Watching for a refund that was decided and is made in the provider's portal."""

from sqlalchemy import Connection

from services.domain.findings import CaseKind
from services.domain.objects import Kind
from services.domain.text import msg
from services.state.cases.model import Awaits, CaseState
from services.state.cases.records import Change, What, cases_by, save
from services.state.objects.state import ObjectState, load_objects, objects_by
from services.state.passes import Round
from services.state.reconciliation.payment_money import amounts_of


def following(connection: Connection, account: str, payment_id: str) -> list[ObjectState]:
    """A payment's refunds and chargebacks."""
    return objects_by(connection, account, "payment_id", {payment_id})


def close_refunded(round_: Round) -> None:
    """A refund ends a mismatch by itself; a payment after a cancellation stays what it was."""
    connection, account = round_.connection, round_.account
    refund_ids = {subject.id for subject in round_.reviewed if subject.kind == Kind.REFUND}
    refunds = objects_by(connection, account, "object_id", refund_ids)
    payment_ids = {refund.payment_id for refund in refunds if refund.payment_id}
    for case in cases_by(connection, account, "object_id", payment_ids):
        watched = case.kind == CaseKind.PAID_AFTER_CANCELLATION and case.awaits == Awaits.REFUND
        if not (watched and case.about and case.amount):
            continue
        payment = load_objects(connection, account, {case.about}).get(case.about)
        states = following(connection, account, case.about.id)
        if payment and amounts_of(payment, states).refunded >= case.amount:
            closed = case.moved(CaseState.RESOLVED, round_.now)
            note = msg("The provider shows the refund")
            save(round_.desk, connection, [Change(closed, What.CLEARED, note)], round_.now)
