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
        taking
        for taking in ledger.in_currency(record.currency)
        if taking.amount is not None
        and not (record.direction and taking.direction and record.direction != taking.direction)
    ]

    def preference(taking: ObjectState) -> tuple[bool, ...]:
        named = taking.object_id == record.transaction_id
        return (
            not ledger.is_gone(taking),
            taking.amount == record.amount,
            named and taking.amount == record.amount,
            taking in ledger.paying,
        )

    return max(candidates, key=preference, default=None)
