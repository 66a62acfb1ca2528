"""Finds a payment by the id of any of its attempts."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "aliases",
        sa.Column("alias", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("object_id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("alias", "account", name=op.f("pk_aliases")),
    )
