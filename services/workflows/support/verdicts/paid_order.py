"""Words the verdict and the customer's reply for an order that has taken money."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from services.domain.money import Money
from services.domain.orders import CANCELLED
from services.domain.text import Message, msg
from services.state.objects.state import ObjectState
from services.state.reconciliation.ledger import Ledger
from services.workflows.support.verdicts.model import amount_of
from services.workflows.support.wording import Mood


class _Point(NamedTuple):
    """One fact about the money, worded for the support person and for the customer."""

    mood: Mood
    verdict: Message
    reply: Message


_WORST_FIRST = (Mood.BAD, Mood.WAITING, Mood.NEUTRAL, Mood.GOOD)


def paid_order_verdict(
    ledger: Ledger, failed_refunds: list[ObjectState], *, is_transfer: bool
) -> tuple[Mood, Message, Message]:
    payments = ledger.paying or ledger.kept[:1] or (ledger.paid or ledger.renewals)[-1:]
    taken = _taken(ledger, payments)
    points = [*_wrong_money(ledger, payments), *_given_back(ledger, payments, failed_refunds)]
    if is_transfer:
        answer = msg("Yes: {amount} was transferred", amount=taken)
        opening = msg("Your transfer of {amount} was completed.", amount=taken)
        warning = msg("Please do not repeat it.")
    else:
        answer = msg("Yes: {amount} was paid", amount=taken)
        opening = msg("We received your payment of {amount}.", amount=taken)
        warning = msg("Please do not pay again.")
    if len(payments) > 1:
        answer = msg("Yes: {amount} was paid, in {n} parts", amount=taken, n=len(payments))
        opening = msg("We received {amount}, in {n} payments.", amount=taken, n=len(payments))
    moods = [point.mood for point in points]
    if ledger.extra and ledger.paying:
        answer, opening = _paid_again(ledger)
        moods.append(Mood.BAD)
    if ledger.owed:
        warning = msg("Please pay nothing more until you hear from us.")
    sentences = [opening, *(point.reply for point in points)]
    if not all(map(ledger.is_gone, payments)):
        sentences.append(warning)
    for point in points:
        answer = msg("{answer}, {more}", answer=answer, more=point.verdict)
    mood = min(moods, key=_WORST_FIRST.index, default=Mood.GOOD)
    return mood, answer, reduce(lambda a, b: msg("{first} {second}", first=a, second=b), sentences)


def _paid_again(ledger: Ledger) -> tuple[Message, Message]:
    n = len(ledger.kept)
    reply = msg(
        "We received {n} payments for your order. "
        "We are checking whether that is too much, and will write to you.",
        n=n,
    )
    return msg("Yes, {n} times", n=n), reply


def _taken(ledger: Ledger, payments: list[ObjectState]) -> Message | Money:
    if len(payments) == 1:
        return amount_of(payments[0])
    return Money(ledger.total(payments).captured, payments[0].currency)


def _wrong_money(ledger: Ledger, payments: list[ObjectState]) -> Iterator[_Point]:
    order, surplus = ledger.order, ledger.surplus
    if order and ledger.paying:
        ordered = Money(order.amount, order.currency)
        gap = Money(abs(surplus), order.currency) if surplus else None
        if surplus and surplus > 0:
            reply = msg(
                "That is {gap} more than your order of {ordered}. "
                "We are looking into the excess, and will write to you.",
                gap=gap,
                ordered=ordered,
            )
            yield _Point(Mood.BAD, msg("{gap} too much", gap=gap), reply)
        elif surplus:
            reply = msg(
                "That is {gap} less than your order of {ordered}. "
                "We will write to you about the rest.",
                gap=gap,
                ordered=ordered,
            )
            yield _Point(Mood.BAD, msg("{gap} too little", gap=gap), reply)
        elif payments[0].currency not in {None, order.currency}:
            reply = msg(
                "Your order is for {ordered}, so this is in another currency. "
                "We are looking into it, and will write to you.",
                ordered=ordered,
            )
            yield _Point(Mood.BAD, msg("but the order is for {ordered}", ordered=ordered), reply)
        if order.status in CANCELLED:
            reply = msg(
                "The order was cancelled. We will either fulfil it or refund you, and tell you."
            )
            yield _Point(Mood.WAITING, msg("but the order is cancelled"), reply)
    if ledger.extra and not ledger.paying:
        reply = msg(
            "Your order was also paid in another way. "
            "We are looking into the extra charge, and will write to you."
        )
        yield _Point(Mood.BAD, msg("besides another payment method"), reply)


def _given_back(
    ledger: Ledger, payments: list[ObjectState], failed_refunds: list[ObjectState]
) -> Iterator[_Point]:
    currency = payments[0].currency
    own = ledger.total(payments)
    if own.refunded:
        back = Money(own.refunded, currency)
        reply = msg("We refunded {amount}. Your bank may take some days to show it.", amount=back)
        yield _Point(Mood.GOOD, msg("and {amount} refunded", amount=back), reply)
    if own.lost:
        lost = Money(own.lost, currency)
        reply = msg("After a dispute, {amount} went back to your bank.", amount=lost)
        yield _Point(Mood.BAD, msg("and {amount} lost in a dispute", amount=lost), reply)
    # Pending refunds and disputes of a duplicate payment count too, as the customer sees them.
    every = ledger.total(ledger.in_currency(currency) or payments)
    if every.refund_pending:
        due = Money(every.refund_pending, currency)
        reply = msg(
            "A refund of {amount} is in progress. We will write to you when it is done.", amount=due
        )
        yield _Point(Mood.WAITING, msg("and {amount} is being refunded", amount=due), reply)
    if every.in_dispute:
        disputed = Money(every.in_dispute, currency)
        reply = msg(
            "Your bank has opened a dispute over {amount}, and will tell you its decision.",
            amount=disputed,
        )
        yield _Point(Mood.WAITING, msg("and {amount} is in dispute", amount=disputed), reply)
    if every.questioned:
        asked = Money(every.questioned, currency)
        reply = msg("Your bank has asked us about {amount} of this payment.", amount=asked)
        yield _Point(Mood.WAITING, msg("and the bank asks about {amount}", amount=asked), reply)
    booked = (
        (ledger.order.refunded or 0) if ledger.order and ledger.order.currency == currency else 0
    )
    if failed_refunds and ledger.kept:
        amount = amount_of(failed_refunds[-1])
        reply = msg(
            "Your refund of {amount} did not go through. We are looking into it.", amount=amount
        )
        yield _Point(Mood.BAD, msg("and a refund of {amount} failed", amount=amount), reply)
    elif booked > every.refunded + every.refund_pending + every.lost + every.in_dispute:
        reply = msg("Your refund is not confirmed yet. We will write to you as soon as it is.")
        yield _Point(Mood.WAITING, msg("and the shop's refund is not confirmed"), reply)
