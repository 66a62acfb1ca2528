"""The files that have been imported."""

from sqlalchemy import select

from services.desk import Desk
from services.store.batches import Source
from services.store.rows import AnyRow, Page, count, paged
from services.store.tables.facts import batches

_FILES = (Source.ORDERS_FILE, Source.DELIVERY_LOG, Source.STATEMENT, Source.HISTORY)
_IMPORTS = select(batches).where(batches.c.source.in_(_FILES)).order_by(batches.c.id.desc())


def list_imports(desk: Desk, page: Page | None = None) -> list[AnyRow]:
    with desk.db.read() as connection:
        return list(connection.execute(paged(_IMPORTS, page)))


def count_imports(desk: Desk) -> int:
    with desk.db.read() as connection:
        return count(connection, _IMPORTS)
