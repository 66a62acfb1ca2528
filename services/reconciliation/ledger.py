"""The money that the provider holds for one order, and what is uncertain about it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from services.domain.objects import FINAL, Kind, Phase
from services.domain.provenance import Outcome
from services.domain.text import Message, msg
from services.objects.state import ObjectState
from services.providers.base import Provider
from services.reconciliation.model import LooseEnd, Sides

ZERO = Decimal(0)


@dataclass(slots=True)
class Ledger:
    # Successful payments of the order itself, oldest first.
    paid: list[ObjectState]
    # Successful payments that a known subscription explains.
    renewals: list[ObjectState]
    # Successful refunds of `paid`.
    refunds: list[ObjectState]
    # Those of `paid` that have not been given back in full.
    unrefunded: list[ObjectState] = field(init=False)

    def __post_init__(self) -> None:
        self.unrefunded = [t for t in self.paid if t.amount is None or self.refunded(t) < t.amount]

    @classmethod
    def of(cls, sides: Sides) -> "Ledger":
        # A zero amount is an authorisation that adds a payment method.
        succeeded = [t for t in sides.takings if is_money(t) and t.amount != 0]
        renewals = _renewals(sides, succeeded)
        paid = [taking for taking in succeeded if taking not in renewals]
        ids = {None, *(taking.object_id for taking in paid)}
        refunds = [r for r in sides.refunds if is_money(r) and r.amount and r.payment_id in ids]
        return cls(paid, renewals, refunds)

    def refunded(self, taking: ObjectState | None = None) -> Decimal:
        """Of one payment, or of all. A refund that names no payment is the newest one's."""
        if not self.refunds:
            return ZERO
        newest = self.paid[-1].object_id if self.paid else None
        amounts = [
            refund.amount or ZERO
            for refund in self.refunds
            if taking is None or (refund.payment_id or newest) == taking.object_id
        ]
        return sum(amounts, ZERO)

    def in_currency(self, currency: str) -> "Ledger":
        paid = [taking for taking in self.paid if taking.currency == currency]
        ids = {None, *(taking.object_id for taking in paid)} if paid else set()
        return Ledger(paid, [], [refund for refund in self.refunds if refund.payment_id in ids])

    @property
    def taken(self) -> Decimal | None:
        """None where an amount is unknown, or the currencies differ."""
        if len({t.currency for t in self.paid}) != 1 or any(t.amount is None for t in self.paid):
            return None
        return sum((taking.amount or ZERO for taking in self.paid), ZERO)


def is_money(state: ObjectState) -> bool:
    return state.phase == Phase.SUCCEEDED and state.is_sound


def _renewals(sides: Sides, succeeded: list[ObjectState]) -> list[ObjectState]:
    """An order pays one period of a subscription: the one that it names, or else the first."""
    if sides.order is None:
        return [taking for taking in succeeded if taking.subscribed_at]
    recurring = [taking for taking in succeeded if taking.subscription_id]
    if not recurring:
        return []
    named = {lookup.value for lookup in sides.order.references}
    attempts = [taking for taking in sides.takings if taking.subscription_id]
    own = next((t for t in attempts if {t.object_id, t.request_id} & named), None)
    # A free trial pays no period, and an order that names another payment pays no later one.
    if not own and (not sides.order.record.amount or (named and _is_later(recurring[0]))):
        return recurring
    return [taking for taking in recurring if taking.period != (own or recurring[0]).period]


def _is_later(taking: ObjectState) -> bool:
    return taking.period not in {None, "1"}


def doubts(provider: Provider, sides: Sides) -> Iterator[Message]:
    """Why the provider may hold other money for the order than the ledger shows."""
    for state in (*sides.takings, *sides.refunds):
        if doubt := _doubt_about(state):
            yield doubt
    for end in sides.loose_ends:
        if end.lookup.kind != Kind.REFUND and (doubt := _doubt_about_reference(provider, end)):
            yield doubt


def failed_checks(sides: Sides) -> Iterator[Message]:
    """Latest inquiries that failed. What was known before them still stands."""
    failures = [s.check_failure for s in (*sides.takings, *sides.refunds)]
    failures += [end.answers[-1].failure for end in sides.loose_ends if end.answers]
    return (msg("Could not check: {why}", why=why) for why in failures if why)


def last_answer(provider: Provider, end: LooseEnd) -> Outcome | Phase | None:
    """NOT_FOUND, the phase of an attempt that has no id yet, or None if nothing is known."""
    for answer in reversed(end.answers):
        if answer.outcome == Outcome.NOT_FOUND:
            return Outcome.NOT_FOUND
        if answer.outcome == Outcome.FOUND:
            return provider.phase(answer.snapshot.kind, answer.snapshot.status)
    return None


def _doubt_about(state: ObjectState) -> Message | None:
    name = state.object_id
    # "Not found" is no proof that an undetermined transfer never ran.
    if state.not_found and state.phase != Phase.UNDETERMINED:
        return None
    if not state.confirmed:
        return msg("{id} names no merchant and is not confirmed yet", id=name)
    if state.contested or state.money_conflict:
        return msg("The provider contradicts itself about {id}", id=name)
    if state.phase in {Phase.UNKNOWN, Phase.UNDETERMINED}:
        return msg("The outcome of {id} is not known: {status}", id=name, status=state.status)
    if state.phase not in FINAL and state.check_failure and not state.answered_at:
        return msg("Could not check: {why}", why=state.check_failure)
    if state.phase == Phase.SUCCEEDED and (state.amount is None or state.currency is None):
        return msg("The provider has not said how much {id} is", id=name)
    return None


def _doubt_about_reference(provider: Provider, end: LooseEnd) -> Message | None:
    name, answer = end.lookup.value, last_answer(provider, end)
    if end.other_order:
        return msg("At the provider, {id} belongs to order {order}", id=name, order=end.other_order)
    if answer is None and end.answers:
        return msg("Could not check: {why}", why=end.answers[-1].failure)
    if answer is None:
        return msg("The provider has not been asked about {id} yet", id=name)
    if answer in {Phase.SUCCEEDED, Phase.UNKNOWN}:
        return msg("The provider's answer about {id} has no id", id=name)
    return None
