"""One row for each payment from a provider to the merchant's bank. The worker fills it."""

import sqlalchemy as sa
from alembic import op

from services.store.migrations.column_types import AMOUNT


def upgrade() -> None:
    op.create_table(
        "settlements",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("amount", AMOUNT),
        sa.Column("currency", sa.Text),
        sa.Column("phase", sa.Text, nullable=False),
        sa.Column("sent_at", sa.BigInteger, nullable=False),
        sa.Column("arrives_at", sa.BigInteger),
        sa.Column("reason_code", sa.Text),
        sa.PrimaryKeyConstraint("id", "account", name=op.f("pk_settlements")),
    )
