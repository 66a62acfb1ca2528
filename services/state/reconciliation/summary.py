"""Summing an examination up as one row: the result, its reason, and the three sides."""

from services.domain.money import Money
from services.domain.objects import FINAL, Phase
from services.domain.orders import DELETED, DRAFT
from services.domain.provenance import InquiryOutcome
from services.domain.status import RANK
from services.domain.text import Message, msg
from services.state.reconciliation.doubts import failed_checks
from services.state.reconciliation.examination import Examination, home_of, is_booked, own_payment
from services.state.reconciliation.model import Comparison, Result

NOT_FOUND = "not found"
_NEVER_PLACED = (DRAFT, DELETED)


def summarise(exam: Examination) -> Comparison | None:
    """Returns None if there is neither an order nor money to compare."""
    sides = exam.sides
    record = sides.order.record if sides.order else None
    if record and record.status in _NEVER_PLACED and not (sides.payments or sides.loose_ends):
        return None
    if record:
        order_id, happened_at = record.order_id, record.paid_at or record.created_at
    elif exam.ledger.paid or exam.ledger.renewals or (sides.payments and exam.doubts):
        order_id, happened_at = sides.payments[0].order_id or "", sides.payments[0].happened_at
    else:
        return None
    result, reason = _result(exam)
    comparison = Comparison(
        key=sides.key,
        order_id=order_id or None,
        result=result,
        reason=reason,
        happened_at=happened_at,
        waiting=bool(exam.mismatches) and result is Result.UNCHECKED,
        agreed=record is not None and not (exam.mismatches or exam.doubts or exam.unknowns),
        in_doubt=bool(exam.doubts),
        # A statement can rule out the unseen attempt that a mismatch warns of.
        awaits_import=exam.awaits_import or bool(exam.mismatches and exam.attempts_known is False),
        by_statement=exam.by_statement,
        attempts_known=exam.attempts_known,
    )
    _add_shop_side(comparison, exam)
    _add_provider_side(comparison, exam)
    return comparison


def evidence_of(comparison: Comparison) -> Message:
    return msg(
        "{reason} (shop: {shop}; provider: {provider})",
        reason=comparison.reason,
        shop=comparison.shop_status or "-",
        provider=comparison.provider_status or comparison.notified_status or "-",
    )


def _result(exam: Examination) -> tuple[Result, Message]:
    for mismatch in exam.mismatches:
        if not mismatch.waiting:
            return Result.MISMATCHED, mismatch.summary
    if exam.mismatches:
        summary = exam.mismatches[0].summary
        if exam.awaits_import:
            return Result.UNCHECKED, msg("Waiting for newer shop data: {summary}", summary=summary)
        return Result.UNCHECKED, msg("Waiting for it to settle: {summary}", summary=summary)
    for reason in (*failed_checks(exam.sides), *exam.doubts, *exam.unknowns):
        return Result.UNCHECKED, reason
    if (order := exam.sides.order) and order.other_method:
        method = order.record.payment_method
        if exam.sides.takers:
            return Result.UNCHECKED, msg("The payment by {method} has not been seen", method=method)
        return Result.OTHER_METHOD, msg("No account here can check {method}", method=method)
    return Result.MATCHED, _why_it_matches(exam)


def _why_it_matches(exam: Examination) -> Message:
    ledger = exam.ledger
    if not ledger.paid:
        if ledger.renewals:
            return msg("A payment of a known subscription")
        if any(payment.phase not in FINAL for payment in exam.sides.payments):
            return msg("Not paid so far; an attempt is still open")
        if exam.attempts_known and any(a.provider.has_only_statements for a in exam.accounts):
            return msg("Paid on neither side, as far as complete statements reach")
        return msg("Paid on neither side")
    last = (ledger.paying or ledger.paid)[-1]
    amounts = ledger.total(ledger.paying or ledger.in_currency(last.currency))
    if amounts.lost:
        return msg("Paid, and {lost} lost in a dispute", lost=Money(amounts.lost, last.currency))
    if amounts.in_dispute:
        disputed = Money(amounts.in_dispute, last.currency)
        return msg("Paid on both sides; {amount} is in dispute", amount=disputed)
    if amounts.questioned and ledger.kept:
        questioned = Money(amounts.questioned, last.currency)
        return msg("Paid on both sides; the bank asks about {amount}", amount=questioned)
    if not ledger.kept:
        return msg("Paid and refunded")
    if len(ledger.paying) > 1:
        return msg("Paid on both sides, in {n} parts", n=len(ledger.paying))
    return msg("Paid on both sides")


def _add_shop_side(comparison: Comparison, exam: Examination) -> None:
    if order := exam.sides.order:
        record = order.record
        comparison.shop_status, comparison.shop_as_of = record.status, order.as_of
        comparison.amount, comparison.currency = record.amount, record.currency
        comparison.created_at, comparison.paid_at = record.created_at, record.paid_at
        comparison.refunded, comparison.shop = record.refunded, order.identity[0]
        comparison.payment_method = record.payment_method
        comparison.other_method, comparison.synced = order.other_method, order.synced
        own = own_payment(exam)
        comparison.booked = is_booked(record)
        comparison.paired_at = own.happened_at if own else None
        comparison.direction = own.direction if own else record.direction


def _add_provider_side(comparison: Comparison, exam: Examination) -> None:
    ledger, sides = exam.ledger, exam.sides
    # An order that has only renewals shows those.
    shown = ledger.paid or ledger.renewals
    if len({t.currency for t in shown}) == 1 and all(t.amount is not None for t in shown):
        amounts = ledger.total(shown)
        comparison.taken, comparison.taken_currency = amounts.captured, shown[0].currency
        comparison.provider_refunded = amounts.refunded
    if candidates := ledger.kept or sides.payments:
        if sides.by_account:
            # The row is listed under one account, so it shows that account's attempt.
            home = home_of(exam)
            candidates = [each for each in candidates if each.account == home] or candidates
        main = max(
            candidates, key=lambda payment: (RANK[Phase(payment.phase)], payment.happened_at)
        )
        comparison.object_id = main.object_id
        comparison.notified_status, comparison.notified_at = main.notified_status, main.notified_at
        comparison.provider_status = NOT_FOUND if main.not_found else main.provider_status
        comparison.answered_at = main.answered_at
        return
    answers = [
        a for end in sides.loose_ends for a in end.answers if a.outcome != InquiryOutcome.UNCHECKED
    ]
    if answers:
        latest = max(answers, key=lambda answer: answer.asked_at)
        comparison.provider_status = latest.snapshot.status or NOT_FOUND
        comparison.answered_at = latest.observed_at
