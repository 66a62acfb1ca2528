"""Which of the provider's payments is the one that the shop booked."""

from services.domain.orders import PAID, OrderRecord
from services.objects.state import ObjectState
from services.reconciliation.examination import Examination


def is_booked(record: OrderRecord) -> bool:
    return record.status in PAID and record.amount != 0


def own_payment(exam: Examination) -> ObjectState | None:
    """By preference one that was kept, has the order's amount and is named by the shop."""
    order, ledger = exam.sides.order, exam.ledger
    if order is None or order.other_method or not is_booked(order.record):
        return None
    record, kept = order.record, ledger.unrefunded
    candidates = [
        taking
        for taking in ledger.paid
        if taking.amount is not None
        and taking.currency == record.currency
        and not (record.direction and taking.direction and record.direction != taking.direction)
    ]
    return max(
        candidates,
        key=lambda t: (t in kept, t.amount == record.amount, t.object_id == record.transaction_id),
        default=None,
    )
