"""Reads Stripe's invoices, which tell how a subscription's periods were paid."""

from services.domain.objects import Kind, Snapshot, pointer_to
from services.providers.stripe.context import Context
from services.providers.stripe.values import id_of
from services.providers.wire import Fields


def read_invoice(invoice: Fields, context: Context) -> Snapshot | None:
    """None for an invoice that belongs to no subscription."""
    # The link moved into `parent` with the API version of 2025-03-31.
    link = invoice.child("parent").child("subscription_details")
    subscription_id = id_of(link, "subscription") or id_of(invoice, "subscription")
    return pointer_to(Kind.SUBSCRIPTION, subscription_id) if subscription_id else None
