"""Finding orders: by their keys, and by what a payment says."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from services.providers.base import Provider
from services.state.orders.keys import Identity, by_key, ids_behind, is_plain
from services.state.orders.model import ShopOrder, order_from
from services.state.orders.records import load_records
from services.store.account_groups import of_group
from services.store.facts.batches import Source, complete_until
from services.store.facts.filters import published
from services.store.rows import finder
from services.store.tables.facts import order_records

_R = order_records.c
_identities_under = finder(
    select(_R.order_id, _R.shop, _R.platform_id, _R.source).where(published(order_records)),
    _R.order_id,
    of_group,
)
_synced_as = finder(
    select(_R.shop, _R.platform_id, _R.order_id)
    .where(_R.source == Source.SHOP.value, published(order_records))
    .order_by(_R.as_of, _R.id),
    _R.platform_id,
    of_group,
)


@dataclass
class Claimants:
    """The orders that a payment which names one id may mean, each by its key."""

    holders: dict[str, ShopOrder] = field(default_factory=dict)
    # The orders that had the id before the shop gave them another.
    former: dict[str, ShopOrder] = field(default_factory=dict)


def load_orders(
    connection: Connection, provider: Provider, keys: Collection[str]
) -> dict[str, ShopOrder]:
    """Loads these orders, and any others that share an id with one of them, by key."""
    records = load_records(connection, provider.name, ids_behind(keys))
    if not records:
        return {}
    synced_at = complete_until(connection, provider.name, Source.SHOP)
    orders = {}
    for order_id, under_the_id in records.items():
        keyed = by_key(order_id, under_the_id)
        for key, own in keyed.items():
            orders[key] = order_from(provider, own, synced_at)
            orders[key].shares_id = len(keyed) > 1
    return orders


def contested_ids(
    connection: Connection, provider: Provider, order_ids: Collection[str]
) -> dict[str, Claimants]:
    """The claimants of those ids that several orders may have, or that an order has given up."""
    identities: dict[str, set[Identity]] = defaultdict(set)
    given_up: dict[str, set[Identity]] = defaultdict(set)
    for order_id, shop, platform_id, source in _identities_under(
        connection, provider.name, order_ids
    ):
        (given_up if source == Source.RENAMED else identities)[order_id].add((shop, platform_id))
    contested = {id_ for id_, found in identities.items() if not is_plain(found)} | given_up.keys()
    if not contested:
        return {}
    platform_ids = {platform for found in given_up.values() for _, platform in found if platform}
    rows = _synced_as(connection, provider.name, platform_ids)
    new_ids = {order_id for _, _, order_id in rows}
    claimants = {order_id: Claimants() for order_id in contested}
    by_identity: dict[Identity, tuple[str, ShopOrder]] = {}
    for key, order in load_orders(connection, provider, contested | new_ids).items():
        by_identity[order.identity] = key, order
        if order.record.order_id in claimants:
            claimants[order.record.order_id].holders[key] = order
    for order_id, found in given_up.items():
        moved = (by_identity[each] for each in found if each[1] and each in by_identity)
        claimants[order_id].former.update(moved)
    return claimants
