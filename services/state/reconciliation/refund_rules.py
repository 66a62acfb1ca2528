"""Where shop and provider differ about an order's refunds. No I/O."""

from decimal import Decimal

from services.domain.findings import CaseKind
from services.domain.money import Money
from services.domain.objects import Kind, Phase
from services.domain.provenance import InquiryOutcome
from services.domain.text import msg
from services.state.orders.model import ShopOrder
from services.state.reconciliation.doubts import last_answer
from services.state.reconciliation.examination import Examination
from services.state.reconciliation.payment_money import ZERO


def compare_refunds(exam: Examination, order: ShopOrder) -> None:
    record, ledger = order.record, exam.ledger
    in_shop = record.refunded or (record.amount if record.status == "refunded" else ZERO)
    payments = ledger.in_currency(record.currency)
    if not payments or any(payment.amount is None for payment in payments):
        # This covers an order that was paid in another currency and fully refunded, which the shop
        # still counts as paid.
        if ledger.refunds and not (ledger.kept or order.other_method) and in_shop < record.amount:
            _refunds_differ(exam, order, CaseKind.UNEXPECTED_REFUND, in_shop, record.amount)
        return
    amounts = ledger.total(payments)
    # Giving back a duplicate or an overpayment leaves the order paid; the shop may book it or not.
    surplus = amounts.captured - amounts.lost - (ZERO if order.other_method else record.amount)
    of_the_order = max(ZERO, amounts.refunded - max(ZERO, surplus))
    # A shop may book a lost dispute as a refund, or not at all.
    unexplained = min(in_shop, amounts.captured) - amounts.refunded - amounts.lost
    if in_shop < of_the_order:
        if record.refunded is None and of_the_order < min(record.amount, amounts.captured):
            exam.unknowns.append(msg("The provider refunded part; the shop's data has no refunds"))
        else:
            _refunds_differ(exam, order, CaseKind.UNEXPECTED_REFUND, in_shop, of_the_order)
    elif ZERO < unexplained <= amounts.in_dispute and not order.other_method:
        exam.doubts.append(msg("The shop booked a refund of money that is still in dispute"))
    elif unexplained > 0 and not order.other_method:
        _refund_missing(exam, order, in_shop, amounts.refunded + amounts.lost)


def _refund_missing(
    exam: Examination, order: ShopOrder, in_shop: Decimal, at_provider: Decimal
) -> None:
    """Calls a refund missing only on the provider's word, its list or a complete statement."""
    sides, record = exam.sides, order.record
    first_booked_at = record.refunded_at or record.created_at
    last_booked_at = record.refunded_at or order.unchanged_since
    # Any account that was paid may have made the refund.
    may_have = {payment.account for payment in exam.ledger.paid}
    is_answered = True
    for provider, coverage, part in exam.accounts:
        if provider.name not in may_have:
            continue
        ends = [end for end in part.loose_ends if end.lookup.kind == Kind.REFUND]
        answers = {last_answer(provider, end) for end in ends}
        is_answered &= None not in answers
        denied = InquiryOutcome.NOT_FOUND in answers or any(
            r.phase == Phase.FAILED for r in part.refunds
        )
        if not denied:
            exam.by_statement = True
            ruled_out_until = coverage.statements_rule_out(first_booked_at)
            denied = ruled_out_until is not None and ruled_out_until >= last_booked_at
            denied |= coverage.listed.rules_out(Kind.REFUND, record.created_at, last_booked_at)
        if denied:
            may_have.remove(provider.name)
    if any(refund.phase == Phase.PENDING for refund in sides.refunds):
        exam.doubts.append(msg("A refund is still in progress at the provider"))
    elif is_answered and not (may_have or exam.doubts):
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
