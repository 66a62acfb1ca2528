"""Parsed bodies and subscriptions."""

import sqlalchemy as sa
from alembic import op

from services.store.migrations.triggers import make_append_only


def upgrade() -> None:
    _let_events_have_readings()
    _let_answers_have_readings()
    op.create_table(
        "rereadings",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("parser", sa.Integer, nullable=False),
        sa.Column("after", sa.Text, nullable=False),
        sa.Column("done", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("account", "source", name="pk_rereadings"),
    )
    op.add_column("subscriptions", sa.Column("as_of", sa.BigInteger))
    op.add_column("subscriptions", sa.Column("lapses_at", sa.BigInteger))
    op.add_column("subscriptions", sa.Column("check_failure", sa.Text))
    _index_where(
        "subscriptions_unchecked", "subscriptions", ["account"], "check_failure IS NOT NULL"
    )
    # The level that was last announced stays, so it is not announced again.
    with op.batch_alter_table("dunning_notices") as notices:
        notices.drop_column("number")
        notices.add_column(sa.Column("first_period", sa.Integer))


def _let_events_have_readings() -> None:
    op.drop_index("events_identity", "events")
    op.add_column("events", sa.Column("parser", sa.Integer, nullable=False, server_default="1"))
    op.add_column("events", sa.Column("turn", sa.Integer, nullable=False, server_default="0"))
    op.add_column("events", sa.Column("reread_at", sa.BigInteger))
    with op.batch_alter_table("events") as events:
        events.drop_constraint("pk_events", type_="primary")
        events.create_primary_key("pk_events", ["id", "parser"])
    # SQLite changes a primary key by copying the table, which leaves its triggers behind.
    if op.get_bind().dialect.name == "sqlite":
        make_append_only("events")
    key = ["account", "identity", "variant", "turn"]
    op.create_index("events_identity", "events", key, unique=True)
    _index_where("events_reread", "events", ["id", "parser"], "reread_at IS NOT NULL")


def _let_answers_have_readings() -> None:
    op.add_column("observations", sa.Column("parser", sa.Integer))
    op.add_column("observations", sa.Column("first_id", sa.BigInteger))
    _index_where("observations_reread", "observations", ["first_id"], "first_id IS NOT NULL")
    beside = "body_id IS NOT NULL AND source <> 'inquiry'"
    _index_where("observations_beside", "observations", ["body_id"], beside)


def _index_where(name: str, table: str, columns: list[str], condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)
