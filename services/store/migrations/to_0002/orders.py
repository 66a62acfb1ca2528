"""What the shop said, and how it compares."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("order_records", sa.Column("shop", sa.Text))
    op.add_column("order_records", sa.Column("platform_id", sa.Text))
