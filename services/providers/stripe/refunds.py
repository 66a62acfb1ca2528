"""Reads Stripe's refunds."""

from datetime import datetime

from services.domain.objects import Kind, Snapshot
from services.providers.stripe.context import Context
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
        details=unread_amount(refund, "amount"),
    )


def _changed_at(refund: Fields, status: str | None, context: Context) -> datetime | None:
    """The money leaves the balance when a refund is created, so that also dates its success."""
    created_at = time_of(refund, "created")
    if status in {"pending", "succeeded"}:
        return created_at
    if context.previous.text("status") or context.event_type == "refund.failed":
        return context.event_at
    return time_of(refund.child("failure_balance_transaction"), "created") or created_at
