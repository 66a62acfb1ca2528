"""Lets several accounts share a shop's orders."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("batches", sa.Column("shared_with", sa.Text))
    op.create_table(
        "shop_accounts",
        sa.Column("shop", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("left_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("shop", "account", name=op.f("pk_shop_accounts")),
    )
    op.create_table(
        "account_groups",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("lead", sa.Text, nullable=False),
        sa.Column("left_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("account", name=op.f("pk_account_groups")),
    )
