"""Imports and their withdrawal."""

import sqlalchemy as sa
from alembic import op

from services.store.migrations.triggers import make_append_only

_LINKS_PER_INSERT = 5000


def upgrade() -> None:
    op.add_column("observations", sa.Column("after_receipt", sa.BigInteger))
    _extend_batches()
    _create_facts(
        "withdrawals",
        sa.Column("batch_id", sa.Text, primary_key=True),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
    )
    _create_facts(
        "clock_corrections",
        sa.Column("batch_id", sa.Text, primary_key=True),
        sa.Column("latest", sa.BigInteger, primary_key=True),
    )
    _move_mappings()
    _link_history()


def _create_facts(name: str, *columns: sa.Column[str] | sa.Column[int]) -> sa.Table:
    keys = [column.name for column in columns if column.primary_key]
    table = op.create_table(name, *columns, sa.PrimaryKeyConstraint(*keys, name=f"pk_{name}"))
    make_append_only(name)
    return table


def _extend_batches() -> None:
    op.add_column("batches", sa.Column("number", sa.Integer))
    for name in ("file", "repeats", "shop"):
        op.add_column("batches", sa.Column(name, sa.Text))
    op.drop_index("batches_digest", "batches")
    op.create_index("batches_digest", "batches", ["account", "source", "digest"])
    for name, columns in (("number", []), ("file", ["number"]), ("repeats", [])):
        is_set = sa.text(f"{name} IS NOT NULL")
        op.create_index(
            f"batches_{name}",
            "batches",
            [name, *columns],
            sqlite_where=is_set,
            postgresql_where=is_set,
        )


def _move_mappings() -> None:
    """Format 0001 does not say which import gave a mapping, so the last of its kind gets it."""
    _create_facts(
        "import_mappings",
        sa.Column("batch_id", sa.Text, primary_key=True),
        sa.Column("header", sa.Text, primary_key=True),
        sa.Column("columns", sa.Text),
        sa.Column("words", sa.Text),
    )
    op.execute(
        "INSERT INTO import_mappings (batch_id, header, columns) "
        "SELECT max(b.id), m.header, m.mapping FROM column_mappings m "
        "JOIN batches b ON b.account = m.account AND b.source = m.source "
        "GROUP BY m.account, m.source, m.header, m.mapping"
    )
    op.drop_table("column_mappings")


def _link_history() -> None:
    """Format 0001 wrote an import's receipts in a row, and then its marker with their number.

    After an interruption there are more receipts than that number. Ids begin with the time, so
    a receipt that stored its event before the marker was written is still that import's.
    """
    links = _create_facts(
        "history_receipts",
        sa.Column("batch_id", sa.Text, primary_key=True),
        sa.Column("receipt_id", sa.BigInteger, primary_key=True),
    )
    op.create_index("history_receipts_receipt", "history_receipts", ["receipt_id"])
    connection = op.get_bind()
    markers = "SELECT id, row_count FROM batches WHERE source = 'history' ORDER BY id DESC"
    later = list(connection.execute(sa.text(markers)))
    if not later:
        return
    receipts = sa.text(
        "SELECT id, event_id, verdict FROM receipts WHERE origin = 'history' AND id > :after "
        f"ORDER BY id LIMIT {_LINKS_PER_INSERT}"
    )
    (batch_id, left), after = later.pop(), 0
    while found := connection.execute(receipts, {"after": after}).all():
        rows = []
        for receipt in found:
            while (
                later and left <= 0 and (receipt.verdict != "stored" or receipt.event_id > batch_id)
            ):
                batch_id, left = later.pop()
            rows.append({"batch_id": batch_id, "receipt_id": receipt.id})
            left -= 1
        connection.execute(links.insert(), rows)
        after = found[-1].id
