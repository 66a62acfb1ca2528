"""Gives two columns of `changes` the names that the outbox uses."""

from alembic import op


def upgrade() -> None:
    op.alter_column("changes", "fate", new_column_name="disposition")
    op.alter_column("changes", "told_step", new_column_name="emitted_step")
