"""Reads Stripe's disputes."""

from decimal import Decimal

from services.domain import disputes
from services.domain.disputes import DisputeStage
from services.domain.money import amount_text
from services.domain.objects import Kind, Snapshot
from services.providers.stripe.context import Context
from services.providers.stripe.values import (
    amount_of,
    id_of,
    signed_amount_of,
    time_of,
    unread_amount,
)
from services.providers.wire import Fields

# The first word of a status tells the stage, as in `warning_closed`.
_STAGES = {
    "warning": DisputeStage.EARLY_WARNING,
    "prevented": DisputeStage.PREVENTED,
    "appeal": DisputeStage.APPEAL,
}


def read_dispute(dispute: Fields, context: Context) -> Snapshot:
    status, answering = dispute.word("status"), dispute.child("evidence_details")
    stage = _STAGES.get((status or "").partition("_")[0], DisputeStage.CHARGEBACK)
    details = {disputes.STAGE: stage.value} | _answers(answering, status) | _funds(dispute)
    return Snapshot(
        kind=Kind.CHARGEBACK,
        object_id=dispute.word("id"),
        status=status,
        amount=amount_of(dispute, "amount"),
        currency=dispute.currency("currency"),
        payment_id=id_of(dispute, "payment_intent") or id_of(dispute, "charge"),
        created_at=time_of(dispute, "created"),
        due_at=time_of(answering, "due_by"),
        reason_code=dispute.code("reason"),
        details=details | unread_amount(dispute, "amount"),
    )


def _answers(answering: Fields, status: str | None) -> dict[str, str]:
    """A `due_by` of 0 means that the bank allows no answer. A missing one is only unknown."""
    count = answering.text("submission_count") or ""
    submissions = int(count) if count.isdecimal() and len(count) < 6 else 0
    is_answered = submissions > 0 and not (status or "").endswith("needs_response")
    is_answerable = answering.text("due_by") != "0" or is_answered
    return {
        disputes.ANSWERABLE: str(is_answerable).lower(),
        disputes.SUBMISSIONS: str(submissions),
        disputes.SUBMITTED_LATE: str(answering.values.get("past_due") is True).lower(),
    }


def _funds(dispute: Fields) -> dict[str, str]:
    """Sums the dispute's balance transactions, which are in the balance's currency."""
    rows = dispute.children("balance_transactions")
    currencies = {row.currency("currency") for row in rows or [dispute]}
    amounts, fees = (
        [value for row in rows if (value := signed_amount_of(row, name)) is not None]
        for name in ("amount", "fee")
    )
    is_complete = isinstance(dispute.values.get("balance_transactions"), list) and (
        len(amounts) == len(fees) == len(rows)
    )
    if len(currencies) > 1 or not is_complete or not (currency := currencies.pop()):
        # The empty value replaces the currency of an earlier report, whose sums are out of date.
        return {disputes.FUNDS_CURRENCY: ""}

    def total(values: list[Decimal]) -> str:
        return amount_text(sum(values, Decimal(0)), currency)

    funds = {
        disputes.FUNDS_WITHDRAWN: total([-amount for amount in amounts if amount < 0]),
        disputes.FUNDS_RETURNED: total([amount for amount in amounts if amount > 0]),
        disputes.FUNDS_CURRENCY: currency,
    }
    # Without a transaction the fee may be yet to come, unless this ended as an early warning.
    if rows or dispute.text("status") == "warning_closed":
        funds |= {"fee_amount": total(fees), "fee_currency": currency}
    return funds
