"""Which of the provider's payments is the one that the shop booked."""

from services.domain.orders import PAID, OrderRecord
from services.state.objects.state import ObjectState
from services.state.reconciliation.examination import Examination


def is_booked(record: OrderRecord) -> bool:
    return record.status in PAID and record.amount != 0


def own_payment(exam: Examination) -> ObjectState | None:
    """By preference one that was kept, has the amount and is named. Of parts, the last."""
    order, ledger = exam.sides.order, exam.ledger
    if order is None or order.other_method or not is_booked(order.record):
        return None
    if len(ledger.paying) > 1:
        return ledger.paying[-1]
    record = order.record
    candidates = [
        payment
        for payment in ledger.in_currency(record.currency)
        if payment.amount is not None
        and not (record.direction and payment.direction and record.direction != payment.direction)
    ]

    def preference(payment: ObjectState) -> tuple[bool, ...]:
        named = payment.object_id == record.transaction_id
        return (
            not ledger.is_gone(payment),
            payment.amount == record.amount,
            named and payment.amount == record.amount,
            payment in ledger.paying,
        )

    return max(candidates, key=preference, default=None)
