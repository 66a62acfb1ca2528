"""Whether every attempt to pay an order is known, so that "not paid" may be said. No I/O."""

from datetime import UTC, datetime, timedelta

from services.domain.objects import Kind, Phase
from services.domain.orders import CANCELLED, PAID
from services.providers.base import Provider
from services.state.coverage.lists import BEFORE_THE_ORDER, CLOCK_SKEW
from services.state.coverage.sources import Coverage
from services.state.objects.state import ObjectState
from services.state.orders.model import ShopOrder
from services.state.reconciliation.model import Sides

FOR_GOOD = datetime.max.replace(tzinfo=UTC)
# Every order is unpaid for a while as its buyer checks out.
_CHECKOUT_TIME = timedelta(hours=1)


def attempts_known_until(provider: Provider, coverage: Coverage, sides: Sides) -> datetime | None:
    """The time before which no payment of the order can have gone unseen. None if there is none."""
    if provider.order_id_is_object_id and provider.inquiries:
        return FOR_GOOD
    if sides.order is None:
        return None
    # A listed statement's rows may not name their orders, so only the list of payments counts.
    complete_until = (
        listed_until(provider, coverage, sides.order)
        if provider.lists
        else _on_statements_until(coverage, sides.order, sides)
    )
    times = named_until(provider, sides.order, sides), complete_until
    return max(filter(None, times), default=None)


def named_until(provider: Provider, order: ShopOrder, sides: Sides) -> datetime | None:
    """The time up to which the shop has named every attempt.

    None if it is known to leave one out.
    """
    if provider.inquiries is None:
        # A named attempt helps only where the provider can be asked how it ended.
        return None
    named = {lookup.value for lookup in order.references if lookup.kind != Kind.REFUND}
    if not ((named and not order.references_are_outdated) or order.announces_attempts):
        return None
    if any(named.isdisjoint((*t.ids, t.request_id)) for t in sides.payments):
        return None
    # A cancelled order takes no new attempt.
    is_closed = order.announces_attempts or order.record.status in CANCELLED
    # The shop does not see another attempt under the same id, so only the provider's word counts.
    heard = [
        payment.answered_at or payment.happened_at
        for payment in sides.payments
        if customer_may_retry(provider, payment)
    ]
    return min([FOR_GOOD if is_closed else order.known_until, *heard])


def customer_may_retry(provider: Provider, payment: ObjectState) -> bool:
    """Whether no money is on its way, but the customer can still pay under this same id."""
    if payment.phase == Phase.FAILED:
        return bool(provider.transitions(payment).after_failure) and not payment.is_renewal
    return awaits_customer(provider, payment)


def awaits_customer(provider: Provider, payment: ObjectState) -> bool:
    return payment.status in provider.transitions(payment).awaiting_customer


def listed_until(provider: Provider, coverage: Coverage, order: ShopOrder) -> datetime | None:
    """The time up to which the provider's lists have every payment that may be this order's."""
    record, listed, kind = order.record, coverage.listed, provider.payment_kind
    if order.shares_id or kind not in listed.positions:
        return None
    first = min(record.created_at, record.paid_at or record.created_at)
    if listed.lacks_ties(provider, first - BEFORE_THE_ORDER):
        return None
    until, last = listed.until(kind, first - BEFORE_THE_ORDER), first
    if record.status in PAID:
        # If the shop gives no time, the order may have been paid until it first showed as paid.
        paid_by = record.paid_at or max(record.created_at, order.unchanged_since - CLOCK_SKEW)
        last = paid_by + CLOCK_SKEW
    return until if until and until >= last else None


def _on_statements_until(coverage: Coverage, order: ShopOrder, sides: Sides) -> datetime | None:
    """The time up to which statements rule out a payment, if that is after the order's known
    events.
    """
    if order.shares_id:
        return None
    record = order.record
    until = coverage.statements_rule_out(record.created_at)
    last = max([record.paid_at or _paid_by(order), *(t.happened_at for t in sides.payments)])
    return until if until and until >= last else None


def _paid_by(order: ShopOrder) -> datetime:
    """How far statements must reach for an order that has no time of payment.

    An orders file is usually newer than the statement, so an order counts as paid when it was
    placed, unless the shop showed it as unpaid well after that.
    """
    record, unpaid_at = order.record, order.unpaid_at
    if record.status in PAID and unpaid_at and unpaid_at > record.created_at + _CHECKOUT_TIME:
        return max(unpaid_at, order.unchanged_since)
    return record.created_at
