"""Cases about a period that was charged more than once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from services.domain.billing import period_number
from services.domain.findings import CaseKind
from services.domain.objects import Ref
from services.domain.text import msg
from services.state.cases.refunds import following
from services.state.objects.findings import finding_about
from services.state.objects.state import ObjectState
from services.state.outbox.holds import CHARGES
from services.state.passes import Round
from services.state.reconciliation.ledger import Ledger
from services.state.reconciliation.payment_money import amounts_of
from services.state.reconciliation.sides import load_sides
from services.state.subscriptions.attempts import may_be_add_on
from services.state.subscriptions.model import Subscription


def review_double_charges(round_: Round, subscription: Subscription) -> None:
    by_period = defaultdict(list)
    for charge in subscription.paid:
        if (number := period_number(charge.period)) is not None:
            by_period[number].append(charge)
    for number, charges in by_period.items():
        if len(charges) > 1:
            _review_period(round_, subscription.state, number, charges)


def _review_period(
    round_: Round, subscription: ObjectState, number: int, charges: list[ObjectState]
) -> None:
    # Apart from the billing's subject: a doubt about arrears must not keep these cases open.
    subject = Ref(CHARGES, subscription.object_id)
    charges.sort(key=lambda charge: (charge.happened_at, charge.object_id))
    kept = _one_for_each_order(round_, [c for c in charges if not _is_given_back(round_, c)])
    if len(kept) < 2:
        return
    # A charge of unknown amount may be a card check.
    certain = [c for c in kept if c.is_sound and c.amount and not may_be_add_on(subscription, c)]
    summary = msg(
        "Period {period} of subscription {id} was paid {n} times, and not refunded",
        period=number,
        id=subject.id,
        n=len(certain),
    )
    if waiting := len(certain) < 2:
        summary = msg(
            "Period {period} of subscription {id} may have been paid twice; "
            "the provider has not confirmed it",
            period=number,
            id=subject.id,
        )
    finding = finding_about((kept if waiting else certain)[-1], CaseKind.DOUBLE_PAYMENT, summary)
    round_.findings.append(replace(finding, subject=subject, cause=str(number), waiting=waiting))


def _is_given_back(round_: Round, charge: ObjectState) -> bool:
    """By refunds, lost disputes or both."""
    after = following(round_.connection, round_.account, charge.object_id)
    return charge.amount is not None and not amounts_of(charge, after).kept


def _one_for_each_order(round_: Round, charges: Sequence[ObjectState]) -> list[ObjectState]:
    """An order that several of them pay has a case of its own for all but the first."""
    keys = {charge.comparison for charge in charges if charge.comparison}
    refs, extra = {charge.ref for charge in charges}, set()
    for sides in load_sides(round_.connection, round_.provider, keys):
        if sides.order:
            paying = [payment.ref for payment in Ledger.of(sides).kept if payment.ref in refs]
            extra.update(paying[1:])
    return [charge for charge in charges if charge.ref not in extra]
