"""Deliveries and incidents."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "recorded_gaps",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("ended_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("account", "started_at", "kind", name="pk_recorded_gaps"),
    )
    op.execute(
        "INSERT INTO recorded_gaps (account, started_at, kind, ended_at) "
        "SELECT account, started_at, kind, ended_at FROM incident_signs WHERE kind = 'silence'"
    )
