"""Whether the shop is told of a change. No I/O."""

from dataclasses import dataclass, field
from datetime import datetime

from services.domain.findings import CaseKind, Finding
from services.domain.objects import PAYMENT_KINDS, Kind, Phase, Ref
from services.domain.orders import PAID
from services.domain.provenance import Origin
from services.state.cases.model import case_id
from services.state.objects.facts import Event, Facts
from services.state.objects.state import ObjectState
from services.state.outbox.changes import CATCHING_UP, Change, Disposition
from services.state.outbox.context import OutboxContext
from services.state.outbox.hold_rules import grounds, parts_with
from services.state.reconciliation.examination import Examination
from services.state.reconciliation.payment_money import standing_disputes
from services.store.subjects import ORDER


@dataclass(frozen=True)
class Ruling:
    fate: Disposition
    held_for: str | None = None
    # The cases that a held payment waits for. None if it goes on waiting for the same ones.
    cases: list[Finding] | None = field(default_factory=list)
    # Too little is known just now to close those cases.
    in_doubt: bool = False


TOLD, PAST, PASSED = Ruling(Disposition.TOLD), Ruling(Disposition.PAST), Ruling(Disposition.PASSED)


def judge_new(
    context: OutboxContext,
    state: ObjectState,
    facts: Facts,
    exam: Examination | None,
    change: Change,
) -> Ruling:
    """For a change that has just appeared."""
    earlier = context.known.get(state.ref)
    if not is_news(state, facts, context.listening_since, earlier.noted_at if earlier else None):
        return PAST
    if exam and not facts.events and _was_booked_before_listening(context, state, exam):
        return PAST
    if earlier and earlier.held_for not in {None, CATCHING_UP}:
        # Undoing what the shop never heard of could cost a customer money.
        return PASSED
    if state.kind == Kind.TRANSFER and not facts.events and state.object_id in context.reversals:
        # A provider's list may show a reversal like any other transfer.
        return PASSED
    return _judge_news(context, state, exam, change)


def judge_again(
    context: OutboxContext,
    state: ObjectState,
    facts: Facts | None,
    exam: Examination | None,
    change: Change,
) -> Ruling:
    """For a change that has not been told so far."""
    notified = change.fate == Disposition.PAST and facts and was_notified(state, facts)
    if change.held_for or notified or (exam and _is_wanted(context, state, exam)):
        return _judge_news(context, state, exam, change)
    return PAST if change.fate == Disposition.PAST else PASSED


def is_paid(state: ObjectState) -> bool:
    return state.kind in PAYMENT_KINDS and state.phase == Phase.SUCCEEDED


def _is_wanted(context: OutboxContext, state: ObjectState, exam: Examination) -> bool:
    """A person decided that the shop is to record this payment."""
    decided, subject = context.releases.get(state.ref), Ref(ORDER, exam.sides.key)
    return decided is not None and any(
        decided.get(case_id(context.account, Finding(subject, CaseKind(m.kind), m.summary)))
        for m in exam.mismatches
        if m.kind == CaseKind.PAID_NOT_RECORDED
    )


def _was_booked_before_listening(
    context: OutboxContext, state: ObjectState, exam: Examination
) -> bool:
    """Where the provider gives no time, the shop's own shows that this is the past."""
    order, since = exam.sides.order, context.listening_since
    if not (order and since) or state.created_at or state.changed_at:
        return False
    booked_at = order.record.paid_at or order.record.created_at
    return state in exam.ledger.paid and order.record.status in PAID and booked_at < since


def _judge_news(
    context: OutboxContext, state: ObjectState, exam: Examination | None, change: Change
) -> Ruling:
    if not context.sends:
        return PASSED
    ruling = TOLD
    if exam and is_paid(state):
        ruling = _judge_money(context, state, exam, change)
    elif exam and _would_undo_paid(context, state, exam, change):
        ruling = PASSED
    if (
        ruling.fate == Disposition.TOLD
        and context.is_catching_up
        and state.kind in {*PAYMENT_KINDS, Kind.REFUND}
    ):
        # What these mean for an order depends on payments that the restore may have lost.
        return Ruling(Disposition.HELD, CATCHING_UP)
    return ruling


def _would_undo_paid(
    context: OutboxContext, state: ObjectState, exam: Examination, change: Change
) -> bool:
    """Another attempt's failure, or a duplicate's refund, leaves the order paid."""
    ledger = exam.ledger
    if state.kind == Kind.REFUND:
        payment = Ref(Kind.PAYMENT, state.payment_id or "")
        paid = context.known.get(payment)
        covered = any(kept.ref != payment for kept in ledger.kept) or any(
            charge.is_kept for charge in context.same_period.get(payment, ())
        )
        return covered and paid is not None and not _may_have_heard(paid)
    if state.kind != Kind.PAYMENT or change.told_step == Phase.SUCCEEDED:
        return False
    if state.subscription_id:
        return state.period in {paid.period for paid in (*ledger.paid, *ledger.renewals)}
    order = exam.sides.order
    return bool(ledger.paid or (order and order.record.status in PAID))


def _may_have_heard(payment: Change) -> bool:
    """Whether the shop knows of the payment, or will before it hears of a refund."""
    is_announced = payment.fate == Disposition.TOLD and payment.step == Phase.SUCCEEDED
    from_before = payment.fate == Disposition.PAST or payment.held_for == CATCHING_UP
    return is_announced or from_before or payment.told_step == Phase.SUCCEEDED


def _judge_money(
    context: OutboxContext, state: ObjectState, exam: Examination, change: Change
) -> Ruling:
    if _buys_nothing(state, exam):
        return PASSED
    cases = grounds(context, exam, state)
    decided = context.releases.get(state.ref, {})
    waiting = [case for case in cases if not decided.get(case_id(context.account, case))]
    if not all(decided.values()):
        return Ruling(Disposition.WITHHELD, change.held_for or CaseKind.PAID_NOT_RECORDED, waiting)
    if waiting:
        return Ruling(Disposition.HELD, waiting[0].kind, waiting)
    if change.held_for in {None, CATCHING_UP}:
        return TOLD
    released = all(decided.get(id_) for id_ in context.waited_for.get(state.ref, ()))
    if not (cases or released) and _is_unsettled(context, exam, change):
        return Ruling(Disposition.HELD, change.held_for, None, in_doubt=True)
    if exam.ledger.total(parts_with(exam, state)).refund_pending:
        return Ruling(Disposition.HELD, change.held_for, None)
    if not cases and _replaces_an_announced_one(context, state, exam, change):
        return PASSED
    return TOLD


def _buys_nothing(state: ObjectState, exam: Examination) -> bool:
    """A zero amount only adds a payment method. Money that has gone back pays for nothing."""
    order, ledger = exam.sides.order, exam.ledger
    if state.amount == 0 or ledger.is_gone(state):
        return True
    if order and order.record.status == "refunded" and state in ledger.paid:
        return True
    parts = {part.object_id for part in parts_with(exam, state)}
    disputes = standing_disputes(exam.sides.disputes)
    return any(each.phase == Phase.LOST and each.payment_id in parts for each in disputes)


def _is_unsettled(context: OutboxContext, exam: Examination, change: Change) -> bool:
    """A difference that is gone only because something is in doubt has not gone away."""
    if change.compared and exam.sides.order is None:
        # The order's file was withdrawn, or a newer one lacks it.
        return True
    states = (*exam.sides.payments, *exam.sides.refunds)
    in_doubt = any(not (state.is_sound or state.not_found) for state in states)
    return in_doubt or Ref(change.kind, change.object_id) in context.rivals_missing


def _replaces_an_announced_one(
    context: OutboxContext, state: ObjectState, exam: Examination, change: Change
) -> bool:
    """Of two payments, the announced one was refunded or moved: the order is fulfilled."""
    key = exam.sides.key
    if change.held_for != CaseKind.DOUBLE_PAYMENT or change.comparison != key:
        return False
    if state in exam.ledger.renewals or state.ref in context.same_period:
        rivals = (context.known.get(c.state.ref) for c in context.same_period.get(state.ref, ()))
        return any(rival and rival.told_step == Phase.SUCCEEDED for rival in rivals)
    parts = {part.ref for part in parts_with(exam, state)}
    return any(
        # The same id under another key is another shop's order.
        told.ref not in parts and (told.order_id != state.order_id or told.comparison == key)
        for told in context.announced.get(state.order_id or "", ())
    )


def was_notified(state: ObjectState, facts: Facts) -> bool:
    """The provider sent this status to paydesk, or to a handler that passed it on."""
    return any(_is_live(event) and event.snapshot.status == state.status for event in facts.events)


def is_news(
    state: ObjectState, facts: Facts, since: datetime | None, known_at: datetime | None = None
) -> bool:
    """`since` is when listening began; `known_at`, when an earlier status of it was noted."""
    if was_notified(state, facts):
        return True
    imported = [event.snapshot for event in facts.events if not _is_live(event)]
    if any(snapshot.status == state.status for snapshot in imported):
        return False
    if any(_is_live(event) for event in facts.events):
        return True
    if since is None or state.happened_at < since:
        return False
    if imported or (state.created_at or state.happened_at) < since:
        return known_at is not None and state.happened_at > known_at
    return True


def _is_live(event: Event) -> bool:
    return event.origin != Origin.HISTORY or event.acknowledged_at is not None
