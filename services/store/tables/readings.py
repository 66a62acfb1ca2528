"""How far the stored bodies have been read again."""

from sqlalchemy import Boolean, Integer

from services.store.tables.base import key, required, work_table

rereadings = work_table(
    "rereadings",
    key("account"),
    # The table whose rows are walked, and the key of the last one that this parser has passed.
    key("source"),
    required("parser", Integer),
    required("after"),
    required("done", Boolean),
)
