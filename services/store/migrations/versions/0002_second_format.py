"""The second store format."""

from services.store.migrations.to_0002 import (
    access,
    decisions,
    deliveries,
    imports,
    objects,
    operations,
    orders,
    readings,
    shop_sync,
    texts,
)

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for part in (
        orders,
        imports,
        objects,
        deliveries,
        shop_sync,
        decisions,
        operations,
        # After the erasures are known, and while an event has one row.
        texts,
        readings,
        # Last, as it seals what the others leave.
        access,
    ):
        part.upgrade()
