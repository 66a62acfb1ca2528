"""Waffo's notification bodies."""

from services.domain.errors import InputError
from services.domain.objects import Kind, Snapshot
from services.domain.text import msg
from services.providers.waffo.snapshots import READERS, merchant_of
from services.providers.webhooks import Notification
from services.providers.wire import Fields, digest, unparsed

EVENT_KINDS: dict[str, str] = {
    "PAYMENT_NOTIFICATION": Kind.PAYMENT,
    "REFUND_NOTIFICATION": Kind.REFUND,
    "SUBSCRIPTION_STATUS_NOTIFICATION": Kind.SUBSCRIPTION,
    "SUBSCRIPTION_PERIOD_CHANGED_NOTIFICATION": Kind.SUBSCRIPTION,
    "SUBSCRIPTION_CHANGE_NOTIFICATION": Kind.PLAN_CHANGE,
    "TOKENIZATION_NOTIFICATION": Kind.TOKEN,
    "CHARGEBACK_NOTIFICATION": Kind.CHARGEBACK,
}


def read_notification(body: bytes) -> Notification:
    event_type = merchant = None
    try:
        envelope = Fields.parse(body)
        # The SDKs wrap the object in `result`; the docs' examples are flat.
        data = result if (result := envelope.child("result")).values else envelope
        merchant = merchant_of(data)
        event_type = envelope.word("eventType")
        notification = _understood(body, event_type, data)
    except InputError as error:
        notification = unparsed(body, event_type, error.message)
    notification.merchant = merchant
    return notification


def _understood(body: bytes, event_type: str | None, data: Fields) -> Notification:
    if event_type not in EVENT_KINDS:
        return unparsed(body, event_type, msg("the event type is unknown"))
    snapshot = READERS[EVENT_KINDS[event_type]](data)
    if snapshot.object_id is None:
        return unparsed(body, event_type, msg("the body has no id"))
    return Notification(event_type, _identity(event_type, snapshot, data), digest(body), snapshot)


def _identity(event_type: str, snapshot: Snapshot, data: Fields) -> str:
    """Waffo sends no event id, so one is made from the type, the object and its status.

    A subscription and its payments repeat their statuses, so their period and time count too.
    """
    parts: list[object] = [event_type, snapshot.object_id, snapshot.status]
    if snapshot.kind == Kind.SUBSCRIPTION:
        parts += [snapshot.period, snapshot.changed_at]
    elif snapshot.is_renewal:
        parts += [snapshot.period, data.time("orderUpdatedAt")]
    elif snapshot.kind == Kind.PLAN_CHANGE:
        parts += [snapshot.request_id]
    return digest("\n".join(map(str, parts)).encode())
