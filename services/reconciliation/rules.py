"""Where shop and provider differ about one order. No I/O."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from services.domain.findings import CaseKind
from services.domain.money import Money
from services.domain.objects import Kind, Phase
from services.domain.orders import PAID, UNPAID
from services.domain.provenance import Outcome
from services.domain.text import Message, msg
from services.objects.state import ObjectState
from services.providers.base import Provider
from services.reconciliation.ledger import ZERO, Ledger, doubts, last_answer
from services.reconciliation.model import Mismatch, ShopOrder, Sides
from services.store.batches import Coverage


@dataclass(frozen=True)
class Terms:
    """What all of an account's comparisons go by."""

    provider: Provider
    now: datetime
    settling: timedelta
    shop_coverage: Coverage
    statement_coverage: Coverage


@dataclass
class Examination:
    terms: Terms
    sides: Sides
    ledger: Ledger
    mismatches: list[Mismatch] = field(default_factory=list)
    # Why the provider's side is undecided.
    doubts: list[Message] = field(default_factory=list)
    # What else keeps the sides from being compared.
    gaps: list[Message] = field(default_factory=list)
    awaits_import: bool = False

    def differ(
        self,
        kind: CaseKind,
        about: ObjectState | None,
        at_stake: Money | None,
        summary: Message,
        *,
        per_object: bool = False,
        shop_changed_at: datetime | None = None,
    ) -> None:
        order = self.sides.order
        times = [shop_changed_at, about and about.happened_at]
        if order:
            times += [order.record.created_at, order.record.paid_at]
        since = max(time for time in times if time)
        after_shop = bool(order and about and about.happened_at > order.as_of)
        self.awaits_import |= after_shop
        mismatch = Mismatch(
            key=self.sides.key,
            kind=kind,
            cause=about.object_id if about and per_object else "",
            order_id=order.record.order_id if order else about.order_id if about else None,
            object_kind=about.kind if about else None,
            object_id=about.object_id if about else None,
            amount=at_stake.amount if at_stake else None,
            currency=at_stake.currency if at_stake else None,
            summary=summary,
            since=since,
            waiting=after_shop or self.terms.now < since + self.terms.settling,
        )
        self.mismatches.append(mismatch)


def examine(terms: Terms, sides: Sides) -> Examination:
    exam = Examination(terms, sides, Ledger.of(sides), doubts=list(doubts(terms.provider, sides)))
    order = sides.order
    if order is None:
        _without_order(exam)
        return exam
    _compare_payments(exam, order)
    _compare_users(exam, order)
    if order.record.status in UNPAID:
        _shop_says_unpaid(exam, order)
    elif order.record.status not in PAID:
        status = order.record.status
        exam.doubts.append(msg("The shop's status {status} is not known", status=status))
    elif exam.ledger.paid:
        _compare_refunds(exam, order)
    elif not order.other_method and order.record.amount != 0:
        _provider_has_nothing(exam, order)
    return exam


def _without_order(exam: Examination) -> None:
    for taking in exam.ledger.unrefunded:
        if taking.subscription_id and taking.asked_at is None:
            exam.gaps.append(msg("Its subscription is not known yet"))
        elif exam.terms.shop_coverage.covers(taking.created_at or taking.happened_at):
            summary = msg("The provider took {taken} for no known order", taken=_said(taking))
            exam.differ(CaseKind.UNLINKED_REFERENCE, taking, taking.money, summary, per_object=True)
        else:
            exam.awaits_import = True
            exam.gaps.append(msg("No such order is known, but the shop's data may be incomplete"))


def _compare_payments(exam: Examination, order: ShopOrder) -> None:
    record, unrefunded = order.record, exam.ledger.unrefunded
    ordered = Money(record.amount, record.currency)
    for taking in unrefunded:
        if taking.amount is None or taking.currency is None:
            continue
        summary = msg("Ordered {ordered}, paid {taken}", ordered=ordered, taken=taking.money)
        if taking.currency != record.currency:
            exam.differ(CaseKind.CURRENCY_MISMATCH, taking, taking.money, summary, per_object=True)
        elif record.amount not in {taking.amount, taking.amount - exam.ledger.refunded(taking)}:
            gap = Money(abs(taking.amount - record.amount), record.currency)
            exam.differ(CaseKind.AMOUNT_MISMATCH, taking, gap, summary, per_object=True)
    named = any(taking.object_id == record.transaction_id for taking in unrefunded)
    paid_elsewhere = order.other_method and record.status in PAID - {"refunded"} and not named
    if len(unrefunded) > 1:
        summary = msg("Paid {n} times, and not refunded", n=len(unrefunded))
        exam.differ(CaseKind.DOUBLE_PAYMENT, unrefunded[-1], unrefunded[-1].money, summary)
    elif unrefunded and paid_elsewhere:
        summary = msg("Paid here and also by {method}", method=record.payment_method)
        exam.differ(CaseKind.DOUBLE_PAYMENT, unrefunded[0], unrefunded[0].money, summary)


def _compare_users(exam: Examination, order: ShopOrder) -> None:
    record = order.record
    for taking in (taking for taking in exam.ledger.paid if taking.kind == Kind.TRANSFER):
        if record.user_id and taking.user_id and record.user_id != taking.user_id:
            summary = msg("The transfer is for another user than the order")
        elif record.direction and taking.direction and record.direction != taking.direction:
            summary = msg(
                "Ordered as {ordered}, but moved as {moved}",
                ordered=record.direction,
                moved=taking.direction,
            )
        else:
            continue
        exam.differ(CaseKind.USER_MISMATCH, taking, taking.money, summary, per_object=True)


def _shop_says_unpaid(exam: Examination, order: ShopOrder) -> None:
    sides = exam.sides
    if unrefunded := exam.ledger.unrefunded:
        taking = unrefunded[0]
        summary = msg(
            "The provider holds {taken}, but the shop says {status}",
            taken=_said(taking),
            status=order.record.status,
        )
        exam.differ(CaseKind.PAID_NOT_RECORDED, taking, taking.money, summary)
    elif denied := [t for t in sides.takings if t.not_found and t.phase == Phase.SUCCEEDED]:
        doubt = msg("{id} was reported as paid, but is not found", id=denied[0].object_id)
        exam.doubts.append(doubt)
    elif not (sides.takings or sides.loose_ends or order.other_method):
        exam.gaps.append(_NO_REFERENCE)


def _provider_has_nothing(exam: Examination, order: ShopOrder) -> None:
    record, takings = order.record, exam.sides.takings
    ends = [end for end in exam.sides.loose_ends if end.lookup.kind != Kind.REFUND]
    phases = {taking.phase for taking in takings if not taking.not_found}
    if Phase.PENDING in phases | {last_answer(exam.terms.provider, end) for end in ends}:
        exam.doubts.append(msg("The payment is still in progress at the provider"))
    if exam.doubts or (record.status == "refunded" and Phase.REVERSED in phases):
        return
    if not (takings or ends):
        exam.gaps.append(_NO_REFERENCE)
        return
    last = takings[-1] if takings else None
    summary = msg(
        "The shop says {status}, but the provider says {answer}",
        status=record.status,
        answer=last.status if last and not last.not_found else msg("not found"),
    )
    exam.differ(CaseKind.RECORDED_NOT_PAID, last, Money(record.amount, record.currency), summary)


def _compare_refunds(exam: Examination, order: ShopOrder) -> None:
    record, ledger = order.record, exam.ledger
    if ledger.taken is None or ledger.paid[0].currency != record.currency:
        return
    at_provider = ledger.refunded()
    # Giving back a duplicate or an overpayment leaves the order paid; the shop may book it or not.
    surplus = ledger.taken - (ZERO if order.other_method else record.amount)
    of_the_order = max(ZERO, at_provider - max(ZERO, surplus))
    in_shop = record.refunded or (record.amount if record.status == "refunded" else ZERO)
    if in_shop < of_the_order:
        if record.refunded is None and of_the_order < record.amount:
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
        or terms.statement_coverage.covers(*booked_between)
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
    about = exam.ledger.refunds[-1] if at_provider > in_shop else exam.ledger.paid[-1]
    gap = Money(abs(in_shop - at_provider), currency)
    exam.differ(kind, about, gap, summary, shop_changed_at=order.record.refunded_at)


def _said(taking: ObjectState) -> Money | Message:
    return taking.money or msg("an unknown amount")


_NO_REFERENCE = msg(
    "No payment reference and no notification: the provider cannot be asked by order id"
)
