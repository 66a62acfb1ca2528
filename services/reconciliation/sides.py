"""Gathering each comparison's sides from the store."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from sqlalchemy import Connection, select

from services.domain.objects import TAKINGS, Kind, Lookup, Ref
from services.domain.orders import OrderRecord
from services.domain.provenance import Outcome
from services.objects.facts import Observation, load_facts, load_unnamed_answers
from services.objects.state import ObjectState, compared_objects, objects_by
from services.providers.base import Provider
from services.reconciliation.methods import is_other_method
from services.reconciliation.model import LooseEnd, ShopOrder, Sides
from services.store.batches import Source, complete_until, published
from services.store.finding import finder
from services.store.rows import columns_for
from services.store.tables.facts import order_records

_records_of = finder(
    select(*order_records.c["source", "as_of"], *columns_for(order_records, OrderRecord))
    .where(published(order_records))
    .order_by(order_records.c.as_of, order_records.c.id),
    order_records.c.order_id,
)


def load_orders(
    connection: Connection, provider: Provider, order_ids: Collection[str]
) -> dict[str, ShopOrder]:
    rows = _records_of(connection, provider.name, order_ids)
    if not rows:
        return {}
    synced_at = complete_until(connection, provider.name, Source.SHOP)
    words: dict[str, list[ShopOrder]] = defaultdict(list)
    references: dict[str, set[Lookup]] = defaultdict(set)
    for source, as_of, *values in rows:
        record = OrderRecord(*values)
        if source == Source.RENAMED:
            words.pop(record.order_id, None)
            references.pop(record.order_id, None)
            continue
        other = is_other_method(record.payment_method, provider.settings.payment_methods)
        named = references[record.order_id]
        named.update(_references(provider, record, other))
        synced = source == Source.SHOP
        # A sync that did not mention the order shows that it had not changed.
        until = max(as_of, synced_at) if synced and synced_at else as_of
        words[record.order_id].append(ShopOrder(record, as_of, until, named, other, synced))
    return {order_id: _newest(said) for order_id, said in words.items()}


def _newest(words: list[ShopOrder]) -> ShopOrder:
    """Of words that hold equally long, the last one given."""
    newest = max(reversed(words), key=lambda word: word.known_until)
    newest.outranks_sync = not newest.synced and any(word.synced for word in words)
    return newest


def _references(provider: Provider, record: OrderRecord, other_method: bool) -> Iterator[Lookup]:
    if provider.order_id_is_object_id:
        yield Lookup(provider.takes, record.order_id)
        return
    if record.payment_request_id:
        yield Lookup(provider.takes, record.payment_request_id, by_request=True)
    # With another method, these are another gateway's ids.
    if record.transaction_id and not other_method:
        yield Lookup(provider.takes, record.transaction_id)
    if record.refund_request_id and not other_method:
        yield Lookup(Kind.REFUND, record.refund_request_id, by_request=True)


def find_referenced(
    connection: Connection, account: str, lookups: Collection[Lookup]
) -> dict[Lookup, ObjectState]:
    found = [
        *objects_by(connection, account, "object_id", _values(lookups, by_request=False)),
        *objects_by(connection, account, "request_id", _values(lookups, by_request=True)),
    ]
    return {lookup: state for state in found for lookup in lookups_of(state) if lookup in lookups}


def lookups_of(state: ObjectState) -> Iterator[Lookup]:
    yield Lookup(state.kind, state.object_id)
    if state.request_id:
        yield Lookup(state.kind, state.request_id, by_request=True)


def load_sides(
    connection: Connection,
    provider: Provider,
    keys: Collection[str],
    at_hand: Collection[ObjectState] = (),
) -> list[Sides]:
    orders = load_orders(connection, provider, keys)
    sides = {key: Sides(key, orders.get(key)) for key in sorted(keys)}
    states = compared_objects(connection, provider.name, keys, at_hand)
    for state in sorted(states, key=lambda state: (state.happened_at, state.object_id)):
        if state.kind in TAKINGS:
            sides[state.comparison or ""].takings.append(state)
        elif state.kind == Kind.REFUND:
            sides[state.comparison or ""].refunds.append(state)
    for one in sides.values():
        # Whatever the method is called, the order names a payment of this account.
        if one.order and one.order.record.transaction_id in {t.object_id for t in one.takings}:
            one.order.other_method = False
    _add_loose_ends(connection, provider.name, sides.values())
    _add_denied_subscriptions(connection, provider.name, sides.values())
    return list(sides.values())


def _add_denied_subscriptions(
    connection: Connection, account: str, all_sides: Iterable[Sides]
) -> None:
    unknown = [
        (sides, Lookup(Kind.SUBSCRIPTION, taking.subscription_id))
        for sides in all_sides
        for taking in sides.takings
        if taking.subscription_id and not taking.subscribed_at
    ]
    answers = _answers(connection, account, {lookup for _, lookup in unknown})
    for sides, lookup in unknown:
        usable = [a.outcome for a in answers[lookup] if a.outcome != Outcome.UNCHECKED]
        if usable and usable[-1] == Outcome.NOT_FOUND:
            sides.denied_subscriptions |= {lookup.value}


def _add_loose_ends(connection: Connection, account: str, all_sides: Iterable[Sides]) -> None:
    loose = []
    for sides in all_sides:
        if sides.order:
            tied = {key for s in (*sides.takings, *sides.refunds) for key in lookups_of(s)}
            loose += [(sides, lookup) for lookup in sorted(sides.order.references - tied)]
    lookups = {lookup for _, lookup in loose}
    elsewhere = find_referenced(connection, account, lookups)
    answers = _answers(connection, account, lookups)
    for sides, lookup in loose:
        other = elsewhere.get(lookup)
        sides.loose_ends.append(
            LooseEnd(lookup, answers[lookup], other.order_id if other else None)
        )


def _answers(
    connection: Connection, account: str, lookups: Collection[Lookup]
) -> dict[Lookup, list[Observation]]:
    answers = defaultdict(list)
    refs = {Ref(lookup.kind, lookup.value) for lookup in lookups if not lookup.by_request}
    for ref, facts in load_facts(connection, account, refs).items():
        answers[Lookup(*ref)] = facts.observations
    for answer in load_unnamed_answers(connection, account, _values(lookups, by_request=True)):
        asked = answer.snapshot
        answers[Lookup(asked.kind, asked.request_id or "", by_request=True)].append(answer)
    return answers


def _values(lookups: Iterable[Lookup], *, by_request: bool) -> set[str]:
    return {lookup.value for lookup in lookups if lookup.by_request == by_request}
