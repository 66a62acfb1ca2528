"""The former place of `order_values`."""

from services.workflows.imports.kinds.orders.records import order_values

__all__ = ["order_values"]
