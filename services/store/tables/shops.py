"""The shops' accounts, and how far each shop has been read. Its orders are in `order_records`."""

from sqlalchemy import Boolean, Index, Integer

from services.store.tables.base import key, optional, required, work_table
from services.store.types import Instant

# The accounts that the configuration gives each shop, and those that were removed from its list.
shop_accounts = work_table(
    "shop_accounts",
    key("shop"),
    key("account"),
    required("position", Integer),
    optional("left_at", Instant),
)

# The accounts that share orders. Those of one group have the same lead. A lone account has no row.
account_groups = work_table(
    "account_groups", key("account"), required("lead"), optional("left_at", Instant)
)

# When the last complete sync of each shop began, and a digest of the settings that it went by.
shop_syncs = work_table(
    "shop_syncs",
    key("account"),
    key("shop"),
    required("digest"),
    required("synced_at", Instant),
)

# Each order that a shop has shown, and when to read it again.
shop_orders = work_table(
    "shop_orders",
    key("platform_id"),
    key("account"),
    key("shop"),
    required("order_id"),
    required("created_at", Instant),
    optional("paid_at", Instant),
    optional("refunded_at", Instant),
    required("never_read", Boolean),
    # Recent, open, refunded or unreadable: it is read more often, and before the others.
    required("watched", Boolean),
    # None once the shop has deleted it.
    optional("due_at", Instant),
    required("reading_id"),
    Index("shop_orders_due", "account", "shop", "watched", "due_at"),
)

# Periods whose orders were all read again, from every shop of the account.
shop_periods_read = work_table(
    "shop_periods_read",
    key("account"),
    key("period_from", Instant),
    key("period_to", Instant),
    required("read_at", Instant),
)

# Ids that store format 0001 synced without shop or platform id, until a sync has placed them.
unplaced_orders = work_table("unplaced_orders", key("account"), key("order_id"))
