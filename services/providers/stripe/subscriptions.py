"""Reads Stripe's subscriptions."""

from services.domain.objects import Kind, Snapshot
from services.providers.stripe.context import Context
from services.providers.stripe.values import id_of, order_id_of, time_of
from services.providers.wire import Fields


def read_subscription(subscription: Fields, context: Context) -> Snapshot:
    return Snapshot(
        kind=Kind.SUBSCRIPTION,
        object_id=subscription.word("id"),
        status=subscription.word("status"),
        currency=subscription.currency("currency"),
        order_id=order_id_of(subscription, context.order_id_field),
        private_id=id_of(subscription, "customer"),
        created_at=time_of(subscription, "created"),
        changed_at=time_of(subscription, "ended_at") or context.event_at,
    )
