"""Deliveries and incidents."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    _record_gaps()
    # The bodies are encrypted, so the worker fills it in when it reads them again.
    op.add_column("refusals", sa.Column("order_id", sa.Text))
    is_set = sa.text("order_id IS NOT NULL")
    op.create_index(
        "refusals_order",
        "refusals",
        ["order_id", "account"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )


def _record_gaps() -> None:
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
