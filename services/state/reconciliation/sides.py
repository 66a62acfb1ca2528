"""Gathering each comparison's sides from the store."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from sqlalchemy import Connection

from services.domain.billing import is_add_on
from services.domain.objects import PAYMENT_KINDS, Kind, Lookup, Phase, Ref
from services.domain.provenance import InquiryOutcome, StatusSource
from services.providers.base import Provider
from services.state.objects.aliases import objects_named
from services.state.objects.facts import Observation, load_facts, load_unnamed_answers
from services.state.objects.state import ObjectState, compared_objects, load_objects, objects_by
from services.state.orders.keys import ambiguous_key
from services.state.orders.loading import load_orders
from services.state.orders.model import ShopOrder
from services.state.reconciliation.model import LooseEnd, Sides


def find_referenced(
    connection: Connection, account: str, lookups: Collection[Lookup]
) -> dict[Lookup, ObjectState]:
    found = [
        *objects_named(connection, account, _values(lookups, by_request=False)),
        *objects_by(connection, account, "request_id", _values(lookups, by_request=True)),
    ]
    return {lookup: state for state in found for lookup in lookups_of(state) if lookup in lookups}


def lookups_of(state: ObjectState) -> Iterator[Lookup]:
    yield from (Lookup(state.kind, id_) for id_ in state.ids)
    if state.request_id:
        yield Lookup(state.kind, state.request_id, by_request=True)


def load_sides(
    connection: Connection,
    provider: Provider,
    keys: Collection[str],
    at_hand: Collection[ObjectState] = (),
    orders_at_hand: Mapping[str, ShopOrder] | None = None,
) -> list[Sides]:
    """Objects and orders that the caller has at hand, as they are stored, are not read again."""
    orders = dict(orders_at_hand or {})
    orders |= load_orders(connection, provider, [key for key in keys if key not in orders])
    sides = {key: Sides(key, orders.get(key)) for key in sorted(keys)}
    states = compared_objects(connection, provider.name, keys, at_hand)
    for state in sorted(states, key=lambda state: (state.happened_at, state.object_id)):
        if state.kind in PAYMENT_KINDS:
            sides[state.comparison or ""].payments.append(state)
        elif state.kind == Kind.REFUND:
            sides[state.comparison or ""].refunds.append(state)
        elif state.kind == Kind.CHARGEBACK:
            sides[state.comparison or ""].disputes.append(state)
    for one in sides.values():
        one.is_ambiguous = any(one.key == ambiguous_key(t.order_id or "") for t in one.payments[:1])
        # An order that names a payment of this account is paid here, whatever its method is called.
        if one.order and any(one.order.record.transaction_id in t.ids for t in one.payments):
            one.order.other_method = False
    _add_loose_ends(connection, provider, sides.values())
    _add_denied_subscriptions(connection, provider.name, sides.values())
    _add_possible_add_ons(connection, provider.name, sides.values())
    return list(sides.values())


def _add_possible_add_ons(connection: Connection, account: str, all_sides: Iterable[Sides]) -> None:
    second_charges = []
    for sides in (sides for sides in all_sides if len(sides.payments) > 1):
        periods = set()
        for payment in sides.payments:
            if (
                payment.subscription_id
                and payment.phase == Phase.SUCCEEDED
                and not is_add_on(payment)
            ):
                if (payment.subscription_id, payment.period) in periods:
                    ref = Ref(Kind.SUBSCRIPTION, payment.subscription_id)
                    second_charges.append((sides, payment, ref))
                periods.add((payment.subscription_id, payment.period))
    subscriptions = load_objects(connection, account, {ref for _, _, ref in second_charges})
    for sides, payment, ref in second_charges:
        answered_at = subscriptions[ref].answered_at if ref in subscriptions else None
        is_told = answered_at is not None and answered_at >= payment.first_seen_at
        if not is_told and ref.id not in sides.denied_subscriptions:
            sides.possible_add_ons |= {payment.object_id}


def _add_denied_subscriptions(
    connection: Connection, account: str, all_sides: Iterable[Sides]
) -> None:
    unknown = [
        (sides, Lookup(Kind.SUBSCRIPTION, payment.subscription_id))
        for sides in all_sides
        for payment in sides.payments
        if payment.subscription_id and not payment.subscribed_at
    ]
    answers = _answers(connection, account, {lookup for _, lookup in unknown})
    for sides, lookup in unknown:
        usable = [a.outcome for a in answers[lookup] if a.outcome != InquiryOutcome.UNCHECKED]
        if usable and usable[-1] == InquiryOutcome.NOT_FOUND:
            sides.denied_subscriptions |= {lookup.value}


def _add_loose_ends(connection: Connection, provider: Provider, all_sides: Iterable[Sides]) -> None:
    account = provider.name
    loose = []
    for sides in all_sides:
        if sides.order:
            tied = {key for s in (*sides.payments, *sides.refunds) for key in lookups_of(s)}
            loose += [
                (sides, sides.order, lookup)
                for lookup in sorted(sides.order.references.keys() - tied)
            ]
    lookups = {lookup for _, _, lookup in loose}
    elsewhere = find_referenced(connection, account, lookups)
    answers = _answers(connection, account, lookups)
    for sides, order, lookup in loose:
        other, said = elsewhere.get(lookup), answers[lookup]
        if provider.inquiries is None and not other:
            # No answer will ever come, so only the statements can tell what became of it.
            continue
        # A reference that only an older file gave counts until it turns out to have been a mistake.
        denied = any(answer.outcome == InquiryOutcome.NOT_FOUND for answer in said)
        if not (lookup in order.superseded and (other or denied)):
            end = LooseEnd(
                lookup, said, order.references[lookup], other.order_id if other else None
            )
            sides.loose_ends.append(end)


def _answers(
    connection: Connection, account: str, lookups: Collection[Lookup]
) -> dict[Lookup, list[Observation]]:
    answers = defaultdict(list)
    refs = {Ref(lookup.kind, lookup.value) for lookup in lookups if not lookup.by_request}
    for ref, facts in load_facts(connection, account, refs).items():
        answers[Lookup(*ref)] = [
            o for o in facts.observations if o.source != StatusSource.STATEMENT
        ]
    for answer in load_unnamed_answers(connection, account, _values(lookups, by_request=True)):
        asked = answer.snapshot
        answers[Lookup(asked.kind, asked.request_id or "", by_request=True)].append(answer)
    return answers


def _values(lookups: Iterable[Lookup], *, by_request: bool) -> set[str]:
    return {lookup.value for lookup in lookups if lookup.by_request == by_request}
