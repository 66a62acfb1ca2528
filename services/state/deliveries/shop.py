"""Whether the shop is known to have what a delivery would have told it."""

from sqlalchemy import and_, exists, func, or_

from services.domain.objects import PAYMENT_KINDS, Kind, Phase
from services.state.deliveries.filters import OF_ITS_OBJECT
from services.store.tables.comparisons import comparisons
from services.store.tables.onward import onward
from services.store.tables.state import deliveries, objects

_order, _object = comparisons.c, objects.c
_ITS_ORDER = and_(_order.key == _object.comparison, _order.account == _object.account)

_ORDER_SHOWS_PAYMENT = and_(
    _object.kind.in_(PAYMENT_KINDS),
    ~_order.other_method,
    # An order speaks of one period of a subscription, not of its renewals.
    or_(_object.subscription_id.is_(None), _order.object_id == _object.object_id),
    or_(
        _order.agreed,
        # The two sides may differ in some other way, which no resend would mend.
        and_(
            _object.phase == Phase.SUCCEEDED,
            _order.booked,
            _order.taken == _object.amount,
        ),
        and_(
            _object.phase == Phase.FAILED,
            _order.shop_status.in_(["failed", "cancelled"]),
        ),
    ),
)
_ORDER_SHOWS_REFUND = and_(
    _object.kind == Kind.REFUND,
    _order.refunded.is_not(None),
    or_(
        _order.agreed,
        and_(_object.phase == Phase.SUCCEEDED, _order.refunded == _order.provider_refunded),
    ),
)
_IN_ITS_ORDER = (
    exists()
    .where(OF_ITS_OBJECT, _ITS_ORDER, or_(_ORDER_SHOWS_PAYMENT, _ORDER_SHOWS_REFUND))
    .correlate(deliveries)
)

_STILL_UNPAID = (
    exists().where(_ITS_ORDER, _order.result == "mismatched", ~_order.booked).correlate(objects)
)
_ACCEPTED_ONWARD = (
    exists()
    .where(
        OF_ITS_OBJECT,
        *(onward.c[key.name] == key for key in objects.primary_key),
        onward.c.state == "delivered",
        onward.c.status == func.coalesce(deliveries.c.status, _object.status),
        # A status can come again, as a chargeback's does with a new deadline.
        onward.c.queued_at >= deliveries.c.started_at,
        ~_STILL_UNPAID,
    )
    .correlate(deliveries)
)

SHOP_HAS_IT = or_(_IN_ITS_ORDER, _ACCEPTED_ONWARD)
