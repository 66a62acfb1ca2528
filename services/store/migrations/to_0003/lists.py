"""The tables for reading providers' lists of objects and events."""

import sqlalchemy as sa
from alembic import op

from services.store.migrations.triggers import make_append_only


def upgrade() -> None:
    op.create_table(
        "list_positions",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("wanted_from", sa.BigInteger, nullable=False),
        sa.Column("began_at", sa.BigInteger, nullable=False),
        sa.Column("items_read", sa.BigInteger, nullable=False),
        sa.Column("failure", sa.Text),
        sa.Column("changed_from", sa.BigInteger),
        sa.PrimaryKeyConstraint("account", "name", name="pk_list_positions"),
    )
    op.create_table(
        "listed_spans",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("start_at", sa.BigInteger, nullable=False),
        sa.Column("end_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account", "name", "start_at", name="pk_listed_spans"),
    )
    op.create_table(
        "missed_events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("identity", sa.Text, nullable=False),
        sa.Column("listed_at", sa.BigInteger, nullable=False),
        sa.Column("sent_at", sa.BigInteger, nullable=False),
        sa.Column("standing", sa.Text, nullable=False),
        sa.Column("subscribed", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_missed_events"),
    )
    op.create_index("missed_events_identity", "missed_events", ["identity"])
    make_append_only("missed_events")
