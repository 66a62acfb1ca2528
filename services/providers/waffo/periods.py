"""A subscription's `paymentDetails`: each period's own charge, its repayments and its add-ons."""

from services.domain.billing import CHARGE, ChargeKind, PeriodReport, period_number
from services.domain.objects import FINAL, Kind, Phase, Snapshot
from services.providers.waffo.statuses import PHASES
from services.providers.wire import Fields

# For each kind of further charge: its list in a period, and the field of its amount.
_FURTHER_CHARGES = {
    ChargeKind.REPAYMENT: ("repaymentDetails", "repaymentAmount"),
    ChargeKind.ADD_ON: ("topupDetails", "topupAmount"),
}


def reports(data: Fields) -> list[PeriodReport]:
    listed = [
        (number, detail)
        for detail in data.children("paymentDetails")
        if (number := period_number(detail.text("period"))) is not None
    ]
    charged = {number for number, detail in listed if not _is_free(detail)}
    return [
        PeriodReport(number, _period_phase(detail), detail.time("orderUpdatedAt"))
        for number, detail in listed
        # A free trial pays its period; the zero-amount order that adds a card does not.
        if not (number in charged and _is_free(detail))
    ]


def _is_free(detail: Fields) -> bool:
    return set(detail.text("orderAmount") or "?") <= set("0.")


def _period_phase(detail: Fields) -> Phase:
    own, repayments = _phase(detail), _repayment_phases(detail)
    if Phase.SUCCEEDED in {own, *repayments}:
        return Phase.SUCCEEDED
    if Phase.UNKNOWN in repayments:
        return Phase.UNKNOWN
    # Only a failed period is repaid, and it stays unpaid while a repayment is under way.
    return Phase.FAILED if repayments or own in FINAL else Phase.PENDING


def _phase(charge: Fields) -> Phase:
    return PHASES[Kind.PAYMENT].get(charge.text("orderStatus") or "", Phase.UNKNOWN)


def _repayment_phases(detail: Fields) -> set[Phase]:
    return set(map(_phase, detail.children("repaymentDetails")))


def payments(subscription_id: str | None, data: Fields) -> tuple[list[Snapshot], list[Snapshot]]:
    """The payments that the periods describe, and those that they only mention.

    An unbilled period has no id. A repayment or add-on has no time, so it is only a mention.
    """
    described, mentioned = [], []
    for detail in data.children("paymentDetails"):
        own = _payment(subscription_id, detail, detail, "orderAmount")
        own.changed_at = detail.time("orderUpdatedAt")
        # A repaid period may be listed as paid under the id of the order that failed.
        is_repaid = _phase(detail) == Phase.SUCCEEDED and Phase.SUCCEEDED in _repayment_phases(
            detail
        )
        further = []
        for charge, (name, amount_field) in _FURTHER_CHARGES.items():
            for entry in detail.children(name):
                further.append(_payment(subscription_id, detail, entry, amount_field))
                further[-1].details[CHARGE] = charge.value
        mentioned += further
        if not is_repaid:
            described.append(own)
        elif own.object_id not in {payment.object_id for payment in further}:
            mentioned.append(own)
    return (
        [payment for payment in described if payment.object_id and payment.status],
        [payment for payment in mentioned if payment.object_id],
    )


def _payment(
    subscription_id: str | None, period: Fields, charge: Fields, amount_field: str
) -> Snapshot:
    return Snapshot(
        kind=Kind.PAYMENT,
        object_id=charge.word("acquiringOrderId"),
        status=charge.word("orderStatus"),
        amount=charge.amount(amount_field),
        currency=charge.currency("orderCurrency"),
        subscription_id=subscription_id,
        period=period.word("period"),
    )
