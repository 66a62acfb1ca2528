"""Which orders the shops have shown, and which periods of them were read again."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from services.store.account_groups import of_group
from services.store.rows import records_by, upsert
from services.store.tables.shops import shop_orders, shop_periods_read


@dataclass(slots=True)
class KnownOrder:
    platform_id: str
    shop: str
    order_id: str
    created_at: datetime
    paid_at: datetime | None
    refunded_at: datetime | None
    never_read: bool
    watched: bool
    due_at: datetime | None
    reading_id: str


def known_orders(
    connection: Connection, account: str, platform_ids: Collection[str]
) -> list[KnownOrder]:
    """The orders with these ids, in every shop that the account has or had."""
    return records_by(connection, account, KnownOrder, shop_orders.c.platform_id, platform_ids)


def record_period_read(
    connection: Connection, account: str, start: datetime, end: datetime, began: datetime
) -> None:
    period = {"period_from": start, "period_to": min(end, began)}
    upsert(connection, shop_periods_read, [{"account": account, **period, "read_at": began}])


def period_read_at(
    connection: Connection, account: str, start: datetime, end: datetime
) -> datetime | None:
    """When all of the period's orders were last read again, after it had ended."""
    read = shop_periods_read.c
    query = select(func.max(read.read_at)).where(
        of_group(shop_periods_read, account), read.period_from <= start, read.period_to >= end
    )
    read_at: datetime | None = connection.scalar(query)
    return read_at
