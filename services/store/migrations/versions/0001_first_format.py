"""The first store format."""

from alembic import op

from services.store.migrations.triggers import make_append_only
from services.store.tables import metadata

revision = "0001"
down_revision = None


def upgrade() -> None:
    metadata.create_all(op.get_bind(), checkfirst=False)
    for table in metadata.tables.values():
        if table.info.get("append_only"):
            make_append_only(table.name)
