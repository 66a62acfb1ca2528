"""Reads Stripe's disputes."""

from services.domain.objects import Kind, Snapshot
from services.providers.stripe.context import Context
from services.providers.stripe.values import amount_of, id_of, time_of, unread_amount
from services.providers.wire import Fields


def read_dispute(dispute: Fields, context: Context) -> Snapshot:
    due_at = time_of(dispute.child("evidence_details"), "due_by")
    return Snapshot(
        kind=Kind.CHARGEBACK,
        object_id=dispute.word("id"),
        status=dispute.word("status"),
        amount=amount_of(dispute, "amount"),
        currency=dispute.currency("currency"),
        payment_id=id_of(dispute, "payment_intent") or id_of(dispute, "charge"),
        created_at=time_of(dispute, "created"),
        due_at=due_at,
        reason_code=dispute.code("reason"),
        details=unread_amount(dispute, "amount") | ({"due_zone": "stated"} if due_at else {}),
    )
