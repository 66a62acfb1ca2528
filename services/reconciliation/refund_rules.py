"""Where shop and provider differ about an order's refunds. No I/O."""

from decimal import Decimal

from services.domain.findings import CaseKind
from services.domain.money import Money
from services.domain.objects import Kind, Phase
from services.domain.provenance import Outcome
from services.domain.text import msg
from services.reconciliation.examination import Examination
from services.reconciliation.ledger import ZERO, last_answer
from services.reconciliation.model import ShopOrder


def compare_refunds(exam: Examination, order: ShopOrder) -> None:
    record = order.record
    ledger = exam.ledger.in_currency(record.currency)
    in_shop = record.refunded or (record.amount if record.status == "refunded" else ZERO)
    if ledger.taken is None:
        # Paid in another currency and all given back, while the shop still counts on it.
        if not (exam.ledger.unrefunded or order.other_method) and in_shop < record.amount:
            _refunds_differ(exam, order, CaseKind.UNEXPECTED_REFUND, in_shop, record.amount)
        return
    at_provider = ledger.refunded()
    # Giving back a duplicate or an overpayment leaves the order paid; the shop may book it or not.
    surplus = ledger.taken - (ZERO if order.other_method else record.amount)
    of_the_order = max(ZERO, at_provider - max(ZERO, surplus))
    if in_shop < of_the_order:
        if record.refunded is None and of_the_order < min(record.amount, ledger.taken):
            exam.gaps.append(msg("The provider refunded part; the shop's data has no refunds"))
        else:
            _refunds_differ(exam, order, CaseKind.UNEXPECTED_REFUND, in_shop, of_the_order)
    elif min(in_shop, ledger.taken) > at_provider and not order.other_method:
        _refund_missing(exam, order, in_shop, at_provider)


def _refund_missing(
    exam: Examination, order: ShopOrder, in_shop: Decimal, at_provider: Decimal
) -> None:
    """Refunds cannot be listed, so their absence needs the provider's word or a statement."""
    sides, terms, record = exam.sides, exam.terms, order.record
    ends = [end for end in sides.loose_ends if end.lookup.kind == Kind.REFUND]
    answers = {last_answer(terms.provider, end) for end in ends}
    booked_between = (
        (record.refunded_at, record.refunded_at + terms.settling)
        if record.refunded_at
        else (record.created_at, order.as_of)
    )
    denied = (
        Outcome.NOT_FOUND in answers
        or any(refund.phase == Phase.FAILED for refund in sides.refunds)
        or terms.coverage.statements.covers(*booked_between)
    )
    if any(refund.phase == Phase.PENDING for refund in sides.refunds):
        exam.doubts.append(msg("A refund is still in progress at the provider"))
    elif denied and None not in answers and not exam.doubts:
        _refunds_differ(exam, order, CaseKind.REFUND_NOT_AT_PROVIDER, in_shop, at_provider)
    else:
        exam.awaits_import = True
        exam.doubts.append(msg("The shop booked a refund that the provider has not confirmed"))


def _refunds_differ(
    exam: Examination, order: ShopOrder, kind: CaseKind, in_shop: Decimal, at_provider: Decimal
) -> None:
    currency = order.record.currency
    summary = msg(
        "Refunded: {shop} in the shop, {provider} at the provider",
        shop=Money(in_shop, currency),
        provider=Money(at_provider, currency),
    )
    ledger = exam.ledger
    about = ledger.refunds[-1] if at_provider > in_shop and ledger.refunds else ledger.paid[-1]
    gap = Money(abs(in_shop - at_provider), currency)
    exam.differ(kind, about, gap, summary, shop_changed_at=order.record.refunded_at)
