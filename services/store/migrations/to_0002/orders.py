"""What the shop said, and how it compares."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("order_records", sa.Column("shop", sa.Text))
    op.add_column("order_records", sa.Column("platform_id", sa.Text))
    op.add_column("order_records", sa.Column("problem", sa.Text))
    _index_where(
        "order_records_platform", "order_records", ["platform_id"], "platform_id IS NOT NULL"
    )
    op.add_column("comparisons", sa.Column("by_statement", sa.Boolean))
    op.add_column("comparisons", sa.Column("attempts_known", sa.Boolean))
    op.add_column("comparisons", sa.Column("shop", sa.Text))
    _index_where("comparisons_by_statement", "comparisons", ["account", "key"], "by_statement")
    _index_where("comparisons_shared", "comparisons", ["order_id"], "key <> order_id")


def _index_where(name: str, table: str, columns: list[str], where: str) -> None:
    condition = sa.text(where)
    op.create_index(name, table, columns, sqlite_where=condition, postgresql_where=condition)
