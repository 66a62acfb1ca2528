"""What is recorded about imports, besides their rows."""

from sqlalchemy import BigInteger, CheckConstraint, ForeignKeyConstraint, Index

from services.store.tables.base import fact_table, key, optional, required
from services.store.types import Instant, Json

# How a person had an import read. The next file with the same column names is read alike.
import_mappings = fact_table(
    "import_mappings",
    key("batch_id"),
    # A digest of the file's set of column names.
    key("header"),
    optional("columns", Json),
    optional("words", Json),
    ForeignKeyConstraint(["batch_id"], ["batches.id"]),
)

withdrawals = fact_table(
    "withdrawals",
    key("batch_id"),
    required("reason"),
    required("by"),
    required("at", Instant),
    ForeignKeyConstraint(["batch_id"], ["batches.id"]),
    CheckConstraint("reason <> ''", "withdrawals_has_reason"),
)

# An import was made while the clock was ahead. It cannot be newer than `latest`.
# A shop sync that is listed here no longer counts as complete for any time.
clock_corrections = fact_table(
    "clock_corrections",
    key("batch_id"),
    key("latest", Instant),
    ForeignKeyConstraint(["batch_id"], ["batches.id"]),
)

# The receipts that an import of history brought. Overlapping imports share receipts.
history_receipts = fact_table(
    "history_receipts",
    key("batch_id"),
    key("receipt_id", BigInteger),
    Index("history_receipts_receipt", "receipt_id"),
)
