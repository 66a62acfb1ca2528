"""What imports remember."""

from services.store.tables.base import key, required, work_table
from services.store.types import Json

column_mappings = work_table(
    "column_mappings",
    key("account"),
    key("source"),
    # A digest of the file's set of column names.
    key("header"),
    required("mapping", Json),
)
