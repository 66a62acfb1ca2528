"""Backups, restores and erasures."""

from sqlalchemy import Boolean, Index

from services.store.tables.base import index_if_set, key, optional, required, work_table
from services.store.types import Instant

# One row. A store that is not at its `place` is a copy, and has been restored.
store_origin = work_table("store_origin", key("id"), required("place"))

backups = work_table("backups", key("began_at", Instant))

# Each account's latest restore, and how far the catching up has come.
restores = work_table(
    "restores",
    key("account"),
    required("lost_from", Instant),
    required("noticed_at", Instant),
    optional("resumed_at", Instant),
    optional("planned_at", Instant),
    optional("caught_up_at", Instant),
    optional("cut_short_by"),
)

erased_orders = work_table(
    "erased_orders",
    key("account"),
    key("order_id"),
    # When to look for bodies that have come since, or that were still needed.
    optional("due_at", Instant),
    index_if_set("erased_orders_due", "due_at"),
)

# The ids by which news of an erased order is recognised.
erased_ids = work_table(
    "erased_ids",
    key("value"),
    key("account"),
    key("order_id"),
    # True for an object's id; false for the order's, and for its customer's hashed id.
    required("is_own", Boolean),
    Index("erased_ids_order", "order_id"),
)

# One row for each erasure by age, with the time before which it erased.
erased_ages = work_table("erased_ages", key("before", Instant))
