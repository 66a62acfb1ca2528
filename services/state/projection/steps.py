"""What one round does, in order."""

from collections.abc import Collection

from services.domain.objects import Kind, Ref
from services.state.chargebacks.step import review_chargebacks
from services.state.deliveries.findings import review_deliveries, revisit_undelivered
from services.state.deliveries.step import refresh_deliveries
from services.state.incidents.step import review_incidents
from services.state.objects.bookings import refresh_entries
from services.state.objects.derive import refresh_objects
from services.state.objects.findings import review_objects
from services.state.outbox.step import queue_onward
from services.state.passes import Round
from services.state.reconciliation.step import (
    affected_by_orders,
    awaiting_subscriptions,
    refresh_comparisons,
)
from services.state.subscriptions.step import refresh_subscriptions
from services.state.unparsed import review_refusals, review_set_aside
from services.store.facts.erasures import erase_again_soon
from services.store.subjects import ORDER, REFUSALS

_OBJECT_KINDS = frozenset(Kind)


def derive(round_: Round, subjects: Collection[Ref]) -> None:
    """Write the state of the subjects and of all that depends on them."""
    keys = {subject.id for subject in subjects if subject.kind == ORDER}
    refs = {subject for subject in subjects if subject.kind in _OBJECT_KINDS}
    keys, referred = affected_by_orders(round_, keys)
    refresh_entries(round_, subjects)
    refreshed = refresh_objects(round_, refs | referred)
    deliveries = refresh_deliveries(round_, refreshed)
    states = [item.state for item in refreshed.values() if item.state]
    earlier = [item.before for item in refreshed.values() if item.before]
    keys |= {state.comparison for state in (*earlier, *states) if state.comparison}
    keys |= awaiting_subscriptions(round_, refreshed)
    compared = refresh_comparisons(round_, keys, states)

    review_objects(round_, refreshed)
    review_deliveries(round_, refreshed, deliveries)
    revisit_undelivered(round_, compared.turned)
    review_chargebacks(round_, refreshed)
    review_incidents(round_, subjects)
    refresh_subscriptions(round_, subjects, refreshed, compared)
    queue_onward(round_, subjects, refreshed, compared)
    review_set_aside(round_, subjects)
    erase_again_soon(round_.connection, round_.account, states, round_.now)
    if REFUSALS in subjects:
        review_refusals(round_)
