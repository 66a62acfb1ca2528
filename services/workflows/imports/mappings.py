"""Mappings of columns and words, remembered for each account and set of column names."""

from collections.abc import Mapping
from hashlib import sha256

from sqlalchemy import Connection, select

from services.store.facts.batches import OLDEST_FIRST
from services.store.facts.filters import counting
from services.store.rows import insert
from services.store.tables.facts import batches
from services.store.tables.imports import import_mappings
from services.workflows.imports.cells import name_key
from services.workflows.imports.headers import Header
from services.workflows.imports.options import Words


def remembered(
    connection: Connection, account: str, source: str, header: Header
) -> tuple[Mapping[str, str], Words]:
    """The mappings of the last import with the same column names that is not withdrawn."""
    query = (
        select(import_mappings.c["columns"], import_mappings.c.words)
        .join_from(batches, import_mappings, import_mappings.c.batch_id == batches.c.id)
        .where(batches.c.account == account, batches.c.source == source, counting())
        .where(import_mappings.c.header == _header_digest(header))
        .order_by(*(column.desc() for column in OLDEST_FIRST))
    )
    columns, words = connection.execute(query.limit(1)).first() or ({}, {})
    return columns, words


def remember(
    connection: Connection, batch_id: str, header: Header, columns: Mapping[str, str], words: Words
) -> None:
    row = {"header": _header_digest(header), "columns": columns, "words": words}
    insert(connection, import_mappings, [{"batch_id": batch_id, **row}])


def _header_digest(header: Header) -> str:
    names = "\n".join(sorted({name_key(name) for name in header.names if name}))
    return sha256(names.encode()).hexdigest()
