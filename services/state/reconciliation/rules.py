"""Where shop and provider differ about one order. No I/O."""

from services.domain.findings import CaseKind
from services.domain.money import Money
from services.domain.objects import Kind, Phase
from services.domain.orders import PAID, UNPAID
from services.domain.text import Message, msg
from services.providers.base import Provider
from services.state.objects.state import ObjectState
from services.state.orders.model import ShopOrder
from services.state.reconciliation.attempts import awaits_customer, customer_may_retry
from services.state.reconciliation.doubts import doubts, last_answer
from services.state.reconciliation.examination import Examination, Terms
from services.state.reconciliation.ledger import Ledger
from services.state.reconciliation.model import Sides
from services.state.reconciliation.refund_rules import compare_refunds


def examine(terms: Terms, sides: Sides) -> Examination:
    exam = Examination(terms, sides, Ledger.of(sides), doubts=list(doubts(terms.provider, sides)))
    order = sides.order
    if order is None:
        _without_order(exam)
        return exam
    exam.awaits_import = order.outranks_sync
    if problem := order.record.problem:
        exam.doubts.insert(0, msg("The shop's order could not be read: {why}", why=problem))
        return exam
    _compare_payments(exam, order)
    _compare_users(exam, order)
    if order.record.status in UNPAID:
        _shop_says_unpaid(exam, order)
    elif order.record.status not in PAID:
        status = order.record.status
        exam.doubts.append(msg("The shop's status {status} is not known", status=status))
    elif exam.ledger.paid:
        compare_refunds(exam, order)
    elif not order.other_method and order.record.amount != 0:
        _provider_has_nothing(exam, order)
    return exam


def _without_order(exam: Examination) -> None:
    for payment in exam.ledger.kept:
        if exam.sides.is_ambiguous:
            summary = msg(
                "Several orders have the id {order}, and none names this payment of {taken}",
                order=payment.order_id,
                taken=_said(payment),
            )
            exam.differ(
                CaseKind.UNLINKED_REFERENCE, payment, payment.money, summary, per_object=True
            )
        elif (
            payment.subscription_id
            and payment.subscription_id not in exam.sides.denied_subscriptions
        ):
            exam.unknowns.append(msg("Its subscription is not known yet"))
        elif exam.terms.coverage.orders.covers(payment.created_at or payment.happened_at):
            summary = msg("The provider took {taken} for no known order", taken=_said(payment))
            exam.differ(
                CaseKind.UNLINKED_REFERENCE, payment, payment.money, summary, per_object=True
            )
        else:
            exam.awaits_import = True
            exam.unknowns.append(
                msg("No such order is known, but the shop's data may be incomplete")
            )


def _compare_payments(exam: Examination, order: ShopOrder) -> None:
    record, ledger = order.record, exam.ledger
    ordered = Money(record.amount, record.currency)
    for payment in ledger.kept:
        if payment.amount is not None and payment.currency not in {None, record.currency}:
            summary = msg("Ordered {ordered}, paid {taken}", ordered=ordered, taken=payment.money)
            exam.differ(
                CaseKind.CURRENCY_MISMATCH, payment, payment.money, summary, per_object=True
            )
    if surplus := ledger.surplus:
        taken = Money(record.amount + surplus, record.currency)
        summary = msg("Ordered {ordered}, paid {taken}", ordered=ordered, taken=taken)
        gap = Money(abs(surplus), record.currency)
        exam.differ(CaseKind.AMOUNT_MISMATCH, ledger.paying[-1], gap, summary, per_object=True)
    extra = [t for t in ledger.extra if t.object_id not in exam.sides.possible_add_ons]
    if extra:
        summary = msg("Paid here and also by {method}", method=record.payment_method)
        if ledger.paying:
            summary = msg("Paid {n} times, and not refunded", n=len(extra) + 1)
        exam.differ(CaseKind.DOUBLE_PAYMENT, extra[-1], extra[-1].money, summary)


def _compare_users(exam: Examination, order: ShopOrder) -> None:
    record = order.record
    for payment in (payment for payment in exam.ledger.paid if payment.kind == Kind.TRANSFER):
        if record.user_id and payment.user_id and record.user_id != payment.user_id:
            summary = msg("The transfer is for another user than the order")
        elif record.direction and payment.direction and record.direction != payment.direction:
            summary = msg(
                "Ordered as {ordered}, but moved as {moved}",
                ordered=record.direction,
                moved=payment.direction,
            )
        else:
            continue
        exam.differ(CaseKind.USER_MISMATCH, payment, payment.money, summary, per_object=True)


def _shop_says_unpaid(exam: Examination, order: ShopOrder) -> None:
    sides, ledger = exam.sides, exam.ledger
    if ledger.kept:
        _provider_holds_money(exam, order)
    elif denied := [t for t in sides.payments if t.not_found and t.phase == Phase.SUCCEEDED]:
        doubt = msg("{id} was reported as paid, but is not found", id=denied[0].object_id)
        exam.doubts.append(doubt)
    elif not (ledger.paid or order.other_method or exam.knows_every_attempt()):
        exam.unknowns.append(
            _UNSEEN_ATTEMPT
            if sides.payments or sides.loose_ends
            else _why_nothing_is_known(exam.terms.provider, order)
        )


def _provider_holds_money(exam: Examination, order: ShopOrder) -> None:
    ledger, status = exam.ledger, order.record.status
    payment, amounts = ledger.paying[-1], ledger.total(ledger.paying)
    held = None if payment.amount is None else Money(amounts.kept, payment.currency)
    if (at_stake := amounts.in_dispute + amounts.questioned) and order.was_paid:
        # Shops put an order on hold for a dispute. Marking it paid would ship it again.
        disputed = Money(at_stake, payment.currency)
        exam.doubts.append(
            msg(
                "{amount} is in dispute, and the shop says {status}", amount=disputed, status=status
            )
        )
        return
    summary = msg(
        "The provider holds {taken}, but the shop says {status}",
        taken=held or _said(payment),
        status=status,
    )
    exam.differ(CaseKind.PAID_NOT_RECORDED, payment, held, summary)


def _provider_has_nothing(exam: Examination, order: ShopOrder) -> None:
    record, payments = order.record, exam.sides.payments
    ends = [end for end in exam.sides.loose_ends if end.lookup.kind != Kind.REFUND]
    provider = exam.terms.provider
    phases = {p.phase for p in payments if not (p.not_found or awaits_customer(provider, p))}
    if Phase.PENDING in phases | {last_answer(exam.terms.provider, end) for end in ends}:
        exam.doubts.append(msg("The payment is still in progress at the provider"))
    payable = [p for p in payments if _may_yet_succeed(exam.terms.provider, p)]
    if record.paid_at and any((p.answered_at or p.happened_at) <= record.paid_at for p in payable):
        exam.doubts.append(msg("The provider has not been asked since the shop marked it paid"))
    if exam.doubts or (record.status == "refunded" and Phase.REVERSED in phases):
        return
    all_known = exam.knows_every_attempt()
    if not (payments or ends or all_known):
        exam.unknowns.append(_why_nothing_is_known(exam.terms.provider, order))
        return
    last = payments[-1] if payments else None
    answer = last.status if last and not last.not_found else msg("not found")
    if not (payments or ends):
        summary = msg(
            "The shop says {status}, but complete statements have no payment for it",
            status=record.status,
        )
    elif all_known:
        summary = msg(
            "The shop says {status}, but the provider says {answer}",
            status=record.status,
            answer=answer,
        )
    else:
        summary = msg(
            "The shop says {status}, but the provider says {answer} of the last known attempt. "
            "Another attempt cannot be ruled out",
            status=record.status,
            answer=answer,
        )
    exam.differ(CaseKind.RECORDED_NOT_PAID, last, Money(record.amount, record.currency), summary)


def _may_yet_succeed(provider: Provider, payment: ObjectState) -> bool:
    return payment.phase == Phase.AUTHORISED or customer_may_retry(provider, payment)


def _said(payment: ObjectState) -> Money | Message:
    return payment.money or msg("an unknown amount")


def _why_nothing_is_known(provider: Provider, order: ShopOrder) -> Message:
    if provider.inquiries is None:
        return msg("The provider cannot be asked, and no complete statement covers this order yet")
    if order.shares_id:
        return msg("No payment reference, and another order has the same id")
    return msg("No payment reference and no notification: the provider cannot be asked by order id")


_UNSEEN_ATTEMPT = msg(
    "No payment was seen, but the shop does not name every attempt, so one cannot be ruled out"
)
