"""One sync of one shop: read the orders that it lists as changed, then those due for a re-read."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from hashlib import sha256

from sqlalchemy import ColumnElement, Select, or_, select

from services.core.desk import Desk
from services.domain.errors import CouldNotCheck
from services.providers.registry import SHOPS
from services.providers.shop import Order, Shop
from services.store.account_groups import group_of, of_group
from services.store.rows import chunks, upsert, within
from services.store.tables.comparisons import comparisons
from services.store.tables.shops import shop_orders, shop_syncs
from services.workflows.checks.scope import Scope
from services.workflows.checks.shop.copy import ShopCopy

ORDERS_PER_BATCH = 1000
# This bounds the load on the shop. Orders that are due beyond it wait for the next turn.
REREAD_PER_TURN = 200
# Another machine may have synced last, with a clock that is a little ahead.
CLOCK_TOLERANCE = timedelta(minutes=5)


def connected_shops(desk: Desk, account: str) -> dict[str, Shop]:
    """The shops whose orders the account shares, by their names in the configuration."""
    with desk.db.read() as connection:
        accounts = set(group_of(connection, account).accounts)
    return {
        name: SHOPS[shop.platform](shop, desk.http)
        for name, shop in desk.settings.shops.items()
        if accounts.intersection(shop.accounts)
    }


class ShopReading:
    """Each method raises CouldNotCheck if the shop fails, and keeps what it had read by then."""

    def __init__(self, desk: Desk, account: str, name: str, shop: Shop) -> None:
        self._desk = desk
        self._shop = shop
        self._copy = ShopCopy(desk, account, name)
        self._key = {"account": account, "shop": name}

    def sync(self, scope: Scope | None = None) -> None:
        """With a scope, all the orders in it are read, whether or not they are due."""
        began = self._desk.clock()
        since = self._synced_at(began)
        self._store_listed(self._shop.changed_orders(since), began)
        if since is None:
            self.read_again(self._ids(self._unread()))
        with self._desk.db.write() as connection:
            synced = {"digest": self._settings_digest(), "synced_at": began}
            upsert(connection, shop_syncs, [self._key | synced])
        if since and scope:
            self._read_scope(scope)
        self._read_due()

    def read_again(self, platform_ids: Collection[str]) -> None:
        for ids in chunks(platform_ids, ORDERS_PER_BATCH):
            asked_at = self._desk.clock()
            self._store(self._shop.read_orders(ids), asked_at)

    def _read_scope(self, scope: Scope) -> None:
        asked_at = self._desk.clock()
        start, end = scope.period(asked_at)
        self._store_listed(self._shop.orders_placed(start, end), asked_at)
        compared = select(comparisons.c.order_id).where(
            of_group(comparisons, self._copy.account),
            scope.comparisons() | within(comparisons.c.paired_at, start, end),
        )
        times = shop_orders.c["created_at", "paid_at", "refunded_at"]
        in_scope = or_(
            *(within(time, start, end) for time in times), shop_orders.c.order_id.in_(compared)
        )
        self.read_again(self._ids(self._unread(in_scope)))

    def _read_due(self) -> None:
        due_at, due = shop_orders.c.due_at, list[str]()
        for watched in (True, False):
            query = self._unread(due_at <= self._desk.clock(), shop_orders.c.watched == watched)
            due += self._ids(query.order_by(due_at).limit(REREAD_PER_TURN - len(due)))
        self.read_again(due)

    def _unread(self, *conditions: ColumnElement[bool]) -> Select[str]:
        """The orders that this turn has not read, and that are not known to be deleted."""
        order = shop_orders.c
        of_the_shop = select(order.platform_id).filter_by(**self._key)
        return of_the_shop.where(
            order.reading_id != self._copy.reading_id, order.due_at.is_not(None), *conditions
        )

    def _ids(self, query: Select[str]) -> list[str]:
        with self._desk.db.read() as connection:
            return list(connection.scalars(query))

    def _store_listed(self, orders: Iterable[Order], as_of: datetime) -> None:
        self._store(((order[0].platform_id or "", order) for order in orders), as_of)

    def _store(self, orders: Iterable[tuple[str, Order]], as_of: datetime) -> None:
        batch: dict[str, Order] = {}
        try:
            for platform_id, order in orders:
                batch[platform_id] = order
                if len(batch) >= ORDERS_PER_BATCH:
                    self._copy.store(batch, as_of)
                    batch = {}
        except CouldNotCheck:
            # What was read is true; only the claim to have everything is not.
            self._copy.store(batch, as_of)
            raise
        self._copy.store(batch, as_of)

    def _synced_at(self, now: datetime) -> datetime | None:
        """Returns None if all must be read, as after a change of settings or a wrong clock."""
        query = select(shop_syncs.c.synced_at).filter_by(
            **self._key, digest=self._settings_digest()
        )
        with self._desk.db.read() as connection:
            synced_at: datetime | None = connection.scalar(query)
        return synced_at if synced_at and synced_at <= now + CLOCK_TOLERANCE else None

    def _settings_digest(self) -> str:
        """Secrets are dumped masked, so rotating one changes nothing."""
        return sha256(self._shop.settings.model_dump_json().encode()).hexdigest()[:16]
