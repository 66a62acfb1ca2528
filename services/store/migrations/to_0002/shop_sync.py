"""Reading the shop. No shop has a sync on record afterwards, so the first reads everything."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "shop_syncs",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("shop", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("synced_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account", "shop", name=op.f("pk_shop_syncs")),
    )
    op.create_table(
        "shop_orders",
        sa.Column("platform_id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("shop", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("paid_at", sa.BigInteger),
        sa.Column("refunded_at", sa.BigInteger),
        sa.Column("never_read", sa.Boolean, nullable=False),
        sa.Column("watched", sa.Boolean, nullable=False),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("reading_id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("platform_id", "account", "shop", name=op.f("pk_shop_orders")),
    )
    op.create_index("shop_orders_due", "shop_orders", ["account", "shop", "watched", "due_at"])
    op.create_table(
        "shop_periods_read",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("period_from", sa.BigInteger, nullable=False),
        sa.Column("period_to", sa.BigInteger, nullable=False),
        sa.Column("read_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint(
            "account", "period_from", "period_to", name=op.f("pk_shop_periods_read")
        ),
    )
    op.create_table(
        "unplaced_orders",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("account", "order_id", name=op.f("pk_unplaced_orders")),
    )
    op.execute(
        "INSERT INTO unplaced_orders (account, order_id) "
        "SELECT DISTINCT account, order_id FROM order_records WHERE source = 'shop'"
    )
