"""Reads Stripe's refunds."""

from datetime import datetime

from services.domain.objects import INCOMPLETE, IS_RELEASE, MAY_BE_RELEASE, Kind, Snapshot
from services.providers.stripe.context import Context
from services.providers.stripe.payments import read_charge
from services.providers.stripe.values import amount_of, id_of, time_of, unread_amount
from services.providers.wire import Fields


def read_refund(refund: Fields, context: Context) -> Snapshot:
    status = refund.word("status")
    return Snapshot(
        kind=Kind.REFUND,
        object_id=refund.word("id"),
        status=status,
        amount=amount_of(refund, "amount"),
        currency=refund.currency("currency"),
        request_id=refund.word("id"),
        payment_id=id_of(refund, "payment_intent") or id_of(refund, "charge"),
        created_at=time_of(refund, "created"),
        changed_at=_changed_at(refund, status, context),
        reason_code=refund.code("failure_reason") or refund.code("pending_reason"),
        details=unread_amount(refund, "amount") | _release_details(refund),
    )


def read_refunded_charge(charge: Fields, context: Context) -> Snapshot:
    """Reads `charge.refunded`, which is the only notification of a refund that some endpoints get.

    Before the API version of 2022-11-15 the charge contains its refunds, newest first. Since then
    it has only their total, so Stripe must be asked for them.
    """
    payment = read_charge(charge, context)
    contained = charge.child("refunds").children("data")
    if not contained or payment.status != "succeeded":
        payment.details[INCOMPLETE] = ""
        return payment
    refund = read_refund(contained[0], context)
    refund.payment_id = payment.object_id
    return refund


def _release_details(refund: Fields) -> dict[str, str]:
    """Before the API version of 2025-03-31, Stripe released an authorisation by making a refund.

    Its balance transaction tells such a refund from a real one, but only an answer contains that.
    """
    category = refund.child("balance_transaction").text("reporting_category")
    if (
        category == "partial_capture_reversal"
        or refund.text("reason") == "expired_uncaptured_charge"
    ):
        return {IS_RELEASE: "yes"}
    return {IS_RELEASE: "no"} if category else {MAY_BE_RELEASE: ""}


def _changed_at(refund: Fields, status: str | None, context: Context) -> datetime | None:
    """The money leaves the balance when a refund is created, so that also dates its success."""
    created_at = time_of(refund, "created")
    if status in {"pending", "succeeded"}:
        return created_at
    if context.previous.text("status") or context.time_if("refund.failed"):
        return context.event_at
    return time_of(refund.child("failure_balance_transaction"), "created") or created_at
