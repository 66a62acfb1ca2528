"""Objects, statements and closed periods."""

import sqlalchemy as sa
from alembic import op

from services.store.migrations.column_types import AMOUNT


def upgrade() -> None:
    op.add_column("closes", sa.Column("layout", sa.Integer))
    op.create_table(
        "bookings",
        sa.Column("row_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("batch_id", sa.Text, nullable=False),
        sa.Column("booked_at", sa.BigInteger, nullable=False),
        sa.Column("amount", AMOUNT, nullable=False),
        sa.Column("currency", sa.Text, nullable=False),
        sa.Column("direction", sa.Text),
        sa.Column("phase", sa.Text, nullable=False),
        sa.Column("moved", sa.Boolean, nullable=False),
        sa.Column("fee", AMOUNT),
        sa.Column("fee_currency", sa.Text),
        sa.Column("dropped", sa.Boolean, nullable=False),
        sa.Column("object_id", sa.Text),
        sa.Column("order_id", sa.Text),
        sa.Column("counted_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("row_id", "kind", "account", "position", name=op.f("pk_bookings")),
    )
    op.create_index("bookings_time", "bookings", ["booked_at"])
    is_set = sa.text("object_id IS NOT NULL")
    op.create_index(
        "bookings_object", "bookings", ["object_id"], sqlite_where=is_set, postgresql_where=is_set
    )
