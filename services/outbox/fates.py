"""Whether the shop is told of a change."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from services.domain.findings import CaseKind
from services.domain.objects import TAKINGS, Kind, Phase, Ref
from services.domain.orders import PAID
from services.objects.facts import Facts
from services.objects.state import ObjectState, load_objects
from services.outbox import holds
from services.outbox.changes import Change, Fate
from services.outbox.news import is_news, was_notified
from services.reconciliation.examination import Examination
from services.reconciliation.ledger import is_money
from services.rounds import Round
from services.store.rows import of_account
from services.store.subjects import ORDER
from services.store.tables.onward import onward


@dataclass(frozen=True)
class Judge:
    round_: Round
    listening_since: datetime | None
    # As they stand in this round so far.
    known: dict[Ref, Change]

    def first(
        self, state: ObjectState, facts: Facts, exam: Examination | None, change: Change
    ) -> Fate:
        """For a change that has just appeared."""
        earlier = self.known.get(state.ref)
        if not is_news(state, facts, self.listening_since, earlier.noted_at if earlier else None):
            return Fate.PAST
        if exam and not facts.events and self._was_booked_before_listening(state, exam):
            return Fate.PAST
        if earlier and earlier.fate == Fate.HELD:
            # Undoing what the shop never heard of could cost a customer money.
            return Fate.PASSED
        if state.kind == Kind.TRANSFER and not facts.events and self._is_reversal(state):
            return Fate.PASSED
        return self._for_news(state, exam, change)

    def again(
        self, state: ObjectState, facts: Facts | None, exam: Examination | None, change: Change
    ) -> Fate:
        """For one that has not been told so far."""
        if change.fate == Fate.HELD:
            return self._for_news(state, exam, change)
        if change.fate == Fate.PAST and facts and was_notified(state, facts):
            return self._for_news(state, exam, change)
        if exam and self._is_wanted(state, exam, change):
            # Spent even with nowhere to send it, or a URL set later would get it.
            return self._for_news(state, exam, change) if self._is_on else Fate.TOLD
        return Fate(change.fate or Fate.PASSED)

    @property
    def _is_on(self) -> bool:
        return bool(self.round_.provider.settings.events_url)

    def _is_wanted(self, state: ObjectState, exam: Examination, change: Change) -> bool:
        """A person decided that the shop is to record this payment."""
        kind = CaseKind.PAID_NOT_RECORDED
        missed = any(m.kind == kind and m.object_id == state.object_id for m in exam.mismatches)
        return missed and holds.is_released(self.round_, exam, change, kind)

    def _was_booked_before_listening(self, state: ObjectState, exam: Examination) -> bool:
        """Where the provider gives no time, the shop's own shows that this is the past."""
        order, since = exam.sides.order, self.listening_since
        if not (order and since) or state.created_at or state.changed_at:
            return False
        booked_at = order.record.paid_at or order.record.created_at
        return state in exam.ledger.paid and order.record.status in PAID and booked_at < since

    def _is_reversal(self, state: ObjectState) -> bool:
        """A provider's list may show a reversal like any other transfer."""
        twin = Ref(Kind.REVERSAL, state.object_id)
        return bool(load_objects(self.round_.connection, self.round_.account, {twin}))

    def _for_news(self, state: ObjectState, exam: Examination | None, change: Change) -> Fate:
        if not self._is_on:
            return Fate.PASSED
        if exam and state.kind in TAKINGS and state.phase == Phase.SUCCEEDED:
            return self._for_money(state, exam, change)
        if exam and self._would_undo_paid(state, exam, change):
            return Fate.PASSED
        return Fate.TOLD

    def _would_undo_paid(self, state: ObjectState, exam: Examination, change: Change) -> bool:
        """Another attempt's failure, or a duplicate's refund, leaves the order paid."""
        if state.kind == Kind.REFUND:
            paid = self.known.get(Ref(Kind.PAYMENT, state.payment_id or ""))
            others = [t for t in exam.ledger.unrefunded if t.object_id != state.payment_id]
            untold = paid and paid.fate != Fate.PAST and paid.told_step != Phase.SUCCEEDED
            return bool(others and untold)
        if state.kind != Kind.PAYMENT or change.told_step == Phase.SUCCEEDED:
            return False
        if state.subscription_id:
            paid_periods = {t.period for t in (*exam.ledger.paid, *exam.ledger.renewals)}
            return state.period in paid_periods
        order = exam.sides.order
        return bool(exam.ledger.paid or (order and order.record.status in PAID))

    def _for_money(self, state: ObjectState, exam: Examination, change: Change) -> Fate:
        order = exam.sides.order
        of_the_order = any(taking.ref == state.ref for taking in exam.ledger.paid)
        refunded_in_shop = of_the_order and order and order.record.status == "refunded"
        # A zero amount adds a payment method, and buys nothing.
        if state.amount == 0 or refunded_in_shop or is_refunded(exam, state):
            return Fate.PASSED
        grounds = holds.grounds(exam, state, self.known)
        waiting = [k for k in grounds if not holds.is_released(self.round_, exam, change, k)]
        for kind in waiting:
            holds.open_case(self.round_, exam, state, change, kind)
        if waiting:
            change.held_for = waiting[0]
            return Fate.HELD
        if change.fate == Fate.HELD and not grounds and holds.is_unsettled(self.round_, exam):
            self.round_.in_doubt.add(Ref(ORDER, exam.sides.key))
            return Fate.HELD
        if change.fate == Fate.HELD and holds.is_being_refunded(exam, state):
            return Fate.HELD
        if not grounds and self._takes_the_place_of_a_told_one(exam, change):
            return Fate.PASSED
        return Fate.TOLD

    def _takes_the_place_of_a_told_one(self, exam: Examination, change: Change) -> bool:
        """Of two payments, the announced one was refunded or moved: the order is fulfilled."""
        if change.held_for != CaseKind.DOUBLE_PAYMENT or change.comparison != exam.sides.key:
            return False
        connection, account = self.round_.connection, self.round_.account
        announced = select(onward.c.kind, onward.c.object_id).where(
            onward.c.order_id == exam.sides.key,
            of_account(onward, account),
            onward.c.event_type == f"{change.kind}.{Phase.SUCCEEDED}",
        )
        refs = {Ref(*row) for row in connection.execute(announced)}
        return any(is_money(told) for told in load_objects(connection, account, refs).values())


def is_refunded(exam: Examination, state: ObjectState) -> bool:
    """In full. The ledger leaves renewals' refunds out."""
    if any(taking.ref == state.ref for taking in exam.ledger.paid):
        return all(taking.ref != state.ref for taking in exam.ledger.unrefunded)
    amounts = [
        refund.amount
        for refund in exam.sides.refunds
        if refund.payment_id == state.object_id and refund.amount and is_money(refund)
    ]
    return bool(amounts and state.amount and sum(amounts) >= state.amount)
