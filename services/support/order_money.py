"""Did money move for an order? And what may the customer be told?"""

from collections.abc import Sequence
from decimal import Decimal

from services.domain.money import Money
from services.domain.objects import Kind, Phase
from services.domain.provenance import Outcome
from services.domain.text import Message, msg
from services.objects.state import ObjectState
from services.providers.base import Provider
from services.reconciliation.derive import NOT_FOUND_GRACE
from services.reconciliation.ledger import Ledger, doubts, failed_checks, is_money, last_answer
from services.reconciliation.model import LooseEnd, Sides
from services.support.entry import Mood
from services.support.verdict import MoneyFinding, Verdict, amount_of, is_undecided, status_lines

_PAYMENT_UNDECIDED = msg(
    "We are still confirming your payment with our payment provider. Please do not pay again. "
    "We will write to you as soon as we know the result."
)
_TRANSFER_UNDECIDED = msg(
    "We are still confirming the result of your transfer. Please do not repeat it. "
    "We will write to you as soon as we know the result."
)


def of_attempts(provider: Provider, sides: Sides) -> MoneyFinding:
    """For an order's payments or transfer, and the references that lead to none so far."""
    is_transfer = provider.takes == Kind.TRANSFER
    ends = [end for end in sides.loose_ends if end.lookup.kind != Kind.REFUND]
    undecided = any(map(is_undecided, sides.takings)) or any(
        _is_open(provider, sides, end) for end in ends
    )
    details = [
        *(line for taking in sides.takings[-5:] for line in status_lines(taking)),
        *(_not_found(end) for end in ends if last_answer(provider, end) is Outcome.NOT_FOUND),
        *{str(why): why for why in (*doubts(provider, sides), *failed_checks(sides))}.values(),
    ]
    paid = [taking for taking in sides.takings if is_money(taking) and taking.amount != 0]
    if paid:
        answer, reply = _transferred(paid[-1]) if is_transfer else _paid(sides, paid)
        twice = len(Ledger.of(sides).unrefunded) > 1
        return MoneyFinding(
            Verdict(Mood.BAD if twice else Mood.GOOD, answer, details), reply, undecided
        )
    waiting = _TRANSFER_UNDECIDED if is_transfer else _PAYMENT_UNDECIDED
    if undecided:
        return MoneyFinding(Verdict(Mood.WAITING, _why_undecided(sides), details), waiting, True)
    if sides.order and sides.order.other_method and not sides.takings:
        answer = msg("Not through {provider}", provider=provider.title)
        method = msg(
            "The order's payment method is {name}.", name=sides.order.record.payment_method
        )
        return MoneyFinding(Verdict(Mood.NEUTRAL, answer, [method]))
    if not (sides.takings or ends):
        why = msg(
            "No payment reference is known, and {provider} cannot be asked by order number.",
            provider=provider.title,
        )
        return MoneyFinding(Verdict(Mood.WAITING, msg("Cannot tell"), [why]), waiting, True)
    answer, apology = _not_paid(sides, is_transfer)
    return MoneyFinding(Verdict(Mood.NEUTRAL, answer, details), apology)


def _is_open(provider: Provider, sides: Sides, end: LooseEnd) -> bool:
    answer = last_answer(provider, end)
    if answer is Outcome.NOT_FOUND and sides.order:
        # A checkout may announce an attempt before it makes it.
        denied_at = max(a.asked_at for a in end.answers if a.outcome == Outcome.NOT_FOUND)
        return denied_at - sides.order.record.created_at <= NOT_FOUND_GRACE
    return answer is not Phase.FAILED


def _not_found(end: LooseEnd) -> Message:
    return msg("The provider does not know {id}.", id=end.lookup.value)


def _why_undecided(sides: Sides) -> Message:
    phases = {taking.phase for taking in sides.takings if taking.is_sound}
    if Phase.UNDETERMINED in phases:
        return msg("Undetermined: it may or may not have moved")
    if Phase.AUTHORISED in phases:
        return msg("Not yet: the money is reserved, not taken")
    return msg("Not decided yet") if Phase.PENDING in phases else msg("Cannot tell yet")


def _transferred(transfer: ObjectState) -> tuple[Message, Message]:
    amount = amount_of(transfer)
    reply = msg("Your transfer of {amount} was completed. Please do not repeat it.", amount=amount)
    return msg("Yes: {amount} was transferred", amount=amount), reply


def _paid(sides: Sides, paid: Sequence[ObjectState]) -> tuple[Message, Message]:
    unrefunded = Ledger.of(sides).unrefunded
    if len(unrefunded) > 1:
        reply = msg(
            "We received {n} payments for your order. Please do not pay again. "
            "We are looking into the extra charge, and will write to you.",
            n=len(unrefunded),
        )
        return msg("Yes, {n} times", n=len(unrefunded)), reply
    kept = (unrefunded or paid)[-1]
    amount = amount_of(kept)
    refunded = sum(
        r.amount or 0 for r in sides.refunds if is_money(r) and r.payment_id == kept.object_id
    )
    if refunded:
        back = Money(Decimal(refunded), kept.currency)
        reply = msg(
            "We received your payment of {amount} and refunded {back}. "
            "Your bank may take some days to show the refund.",
            amount=amount,
            back=back,
        )
        return msg("Yes: {amount} was paid, and {back} refunded", amount=amount, back=back), reply
    reply = msg("We received your payment of {amount}. Please do not pay again.", amount=amount)
    return msg("Yes: {amount} was paid", amount=amount), reply


def _not_paid(sides: Sides, is_transfer: bool) -> tuple[Message, Message | None]:
    phases = {taking.phase for taking in sides.takings}
    if Phase.REVERSED in phases:
        reply = msg("Your transfer was reversed, so the money was moved back.")
        return msg("It moved, and was then reversed"), reply
    if Phase.SUCCEEDED in phases:
        return msg("No: it only added a payment method"), None
    if not phases:
        reply = msg(
            "We can find no completed payment for this order. If your account shows a charge, "
            "please send us its date and amount before you try again."
        )
        return msg("None that the provider knows of"), reply
    if is_transfer:
        return msg("No: it failed"), msg("Your transfer did not go through, and no money moved.")
    if all(taking.subscription_id for taking in sides.takings):
        # The provider retries a period by itself, so a new payment could charge twice.
        reply = msg(
            "Your subscription's payment did not go through. It may be tried again automatically, "
            "so please check your payment method instead of paying again."
        )
        return msg("No: no known attempt succeeded"), reply
    reply = msg(
        "The payment attempt that we can see did not go through, and took no money. "
        "Unless your account shows a charge, you can try again."
    )
    return msg("No: no known attempt succeeded"), reply
