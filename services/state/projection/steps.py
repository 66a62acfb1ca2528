"""What one round does, in order."""

from collections.abc import Collection

from services.domain.objects import Kind, Ref
from services.state.chargebacks.step import review_chargebacks
from services.state.deliveries.step import (
    refresh_deliveries,
    review_deliveries,
    revisit_undelivered,
)
from services.state.incidents.step import review_incidents
from services.state.objects.bookings import refresh_entries
from services.state.objects.findings import review_objects
from services.state.objects.step import refresh_objects
from services.state.outbox.step import queue_onward
from services.state.passes import Pass
from services.state.reconciliation.step import (
    affected_by_orders,
    awaiting_subscriptions,
    refresh_comparisons,
)
from services.state.subscriptions.step import refresh_subscriptions
from services.state.unparsed import review_refusals, review_unparsed
from services.store.facts.erasures import erase_again_soon
from services.store.subjects import ORDER, REFUSALS

_OBJECT_KINDS = frozenset(Kind)


def derive(pass_: Pass, subjects: Collection[Ref]) -> None:
    """Write the state of the subjects and of all that depends on them."""
    keys = {subject.id for subject in subjects if subject.kind == ORDER}
    refs = {subject for subject in subjects if subject.kind in _OBJECT_KINDS}
    keys, referred = affected_by_orders(pass_, keys)
    refresh_entries(pass_, subjects)
    refreshed = refresh_objects(pass_, refs | referred)
    deliveries = refresh_deliveries(pass_, refreshed)
    states = [item.state for item in refreshed.values() if item.state]
    earlier = [item.before for item in refreshed.values() if item.before]
    keys |= {state.comparison for state in (*earlier, *states) if state.comparison}
    keys |= awaiting_subscriptions(pass_, refreshed)
    compared = refresh_comparisons(pass_, keys, states)

    review_objects(pass_, refreshed)
    review_deliveries(pass_, refreshed, deliveries)
    revisit_undelivered(pass_, compared.turned)
    review_chargebacks(pass_, refreshed)
    review_incidents(pass_, subjects)
    refresh_subscriptions(pass_, subjects, refreshed, compared)
    queue_onward(pass_, subjects, refreshed, compared)
    review_unparsed(pass_, subjects)
    erase_again_soon(pass_.connection, pass_.account, states, pass_.now)
    if REFUSALS in subjects:
        review_refusals(pass_)
