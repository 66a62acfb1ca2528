"""Money that only one side of a comparison has, and why. The bridge is made of these."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from services.domain.billing import is_add_on
from services.domain.findings import CaseKind
from services.domain.objects import Phase
from services.domain.text import Message
from services.state.objects.state import ObjectState
from services.state.reconciliation.examination import Examination, own_payment
from services.state.reconciliation.model import Comparison
from services.state.reconciliation.payment_money import ZERO


class DifferenceCause(StrEnum):
    """The reasons for a difference that is not a mismatch, or is not known to be one."""

    OTHER_METHOD = "other_method"
    RENEWAL = "renewal"
    ADD_ON = "add_on"
    PART_PAYMENT = "part_payment"
    GIVEN_BACK = "given_back"
    CHARGED_BACK = "charged_back"
    REVERSED = "reversed"
    WAITING = "waiting"
    UNCHECKED = "unchecked"


# These mismatches can explain money on one side only. If several apply, the first one is used.
_OF_AN_ORDER = (
    CaseKind.RECORDED_NOT_PAID,
    CaseKind.CURRENCY_MISMATCH,
    CaseKind.USER_MISMATCH,
    CaseKind.UNEXPECTED_REFUND,
)
_OF_ONE_PAYMENT = (
    CaseKind.UNLINKED_REFERENCE,
    CaseKind.PAID_NOT_RECORDED,
    CaseKind.DOUBLE_PAYMENT,
    CaseKind.CURRENCY_MISMATCH,
    CaseKind.USER_MISMATCH,
    CaseKind.AMOUNT_MISMATCH,
)
EXPLAINING_KINDS = tuple(kind for kind in CaseKind if kind in _OF_AN_ORDER + _OF_ONE_PAYMENT)

Why = tuple[str, Message | None]


@dataclass(slots=True)
class Difference:
    # It is the payment's account, so that each account's bridge adds up by itself.
    account: str
    key: str
    # This is empty for money on the shop's side.
    object_id: str
    order_id: str | None
    at: datetime
    # The amount is positive if the provider has more than the shop.
    amount: Decimal
    currency: str
    direction: str | None
    # The line of the bridge: a DifferenceCause, or the kind of a mismatch.
    line: str
    note: Message | None


def differences_of(exam: Examination, row: Comparison, home: str) -> Iterator[Difference]:
    """Yields all the money on either side, except the order and its own payment."""
    own, ledger = own_payment(exam), exam.ledger
    if row.booked and own is None and row.amount and row.currency:
        where = home, row.key, "", row.order_id, row.happened_at
        yield Difference(*where, -row.amount, row.currency, row.direction, *_not_taken(exam, row))
    parts = _parts(exam, own)
    for payment in (*ledger.paid, *ledger.renewals):
        if payment.amount is None or payment.currency is None:
            continue
        found: list[tuple[str, Decimal, Why]]
        if payment is own:
            # The earlier parts were listed as differences, so they are subtracted when the last one
            # pays the order.
            earlier = ledger.total(parts).captured
            surplus = earlier + payment.amount - (row.amount or ZERO)
            found = [(payment.object_id, surplus, _other_amount(exam, row, [*parts, payment]))]
            found.append(("", -earlier, (DifferenceCause.PART_PAYMENT, None)))
        elif payment in parts:
            found = [(payment.object_id, payment.amount, (DifferenceCause.PART_PAYMENT, None))]
        else:
            found = [(payment.object_id, payment.amount, _not_booked(exam, row, payment))]
        for object_id, amount, why in found:
            if amount:
                where = payment.account, row.key, object_id, row.order_id, payment.happened_at
                yield Difference(*where, amount, payment.currency, payment.direction, *why)


def _parts(exam: Examination, own: ObjectState | None) -> list[ObjectState]:
    """The payments that pay a booked order together with its own."""
    return exam.ledger.paying[:-1] if own else []


def _not_taken(exam: Examination, row: Comparison) -> Why:
    if row.other_method:
        return DifferenceCause.OTHER_METHOD, None
    if row.agreed and any(payment.phase == Phase.REVERSED for payment in exam.sides.payments):
        return DifferenceCause.REVERSED, None
    if row.agreed and exam.ledger.paid:
        return _gone(exam, exam.ledger.paid)
    return _mismatch(exam, row, _OF_AN_ORDER)


def _other_amount(exam: Examination, row: Comparison, payments: list[ObjectState]) -> Why:
    if exam.ledger.surplus == 0 or all(map(exam.ledger.is_gone, payments)):
        return _gone(exam, payments)
    return _mismatch(exam, row, (CaseKind.AMOUNT_MISMATCH,), payments[-1])


def _not_booked(exam: Examination, row: Comparison, payment: ObjectState) -> Why:
    if payment in exam.ledger.renewals:
        return DifferenceCause.ADD_ON if is_add_on(payment) else DifferenceCause.RENEWAL, None
    if exam.ledger.is_gone(payment):
        return _gone(exam, [payment])
    return _mismatch(exam, row, _OF_ONE_PAYMENT, payment)


def _gone(exam: Examination, payments: list[ObjectState]) -> Why:
    lost = any(exam.ledger.of_payment(payment).lost for payment in payments)
    return DifferenceCause.CHARGED_BACK if lost else DifferenceCause.GIVEN_BACK, None


def _mismatch(
    exam: Examination, row: Comparison, kinds: tuple[str, ...], about: ObjectState | None = None
) -> Why:
    for kind in kinds:
        for mismatch in exam.mismatches:
            if mismatch.kind == kind and (not about or mismatch.cause in {"", about.object_id}):
                return DifferenceCause.WAITING if mismatch.waiting else kind, mismatch.summary
    return DifferenceCause.UNCHECKED, next(iter(exam.doubts + exam.unknowns), row.reason)
