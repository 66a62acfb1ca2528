"""Column mappings, remembered for each account and set of column names."""

from collections.abc import Mapping
from hashlib import sha256

from sqlalchemy import Connection, select

from services.imports.cells import name_key
from services.imports.headers import Header
from services.store.rows import upsert
from services.store.tables.imports import column_mappings


def remembered(connection: Connection, account: str, source: str, header: Header) -> dict[str, str]:
    query = select(column_mappings.c.mapping).filter_by(**_key(account, source, header))
    return connection.scalar(query) or {}


def remember(
    connection: Connection, account: str, source: str, header: Header, chosen: Mapping[str, str]
) -> None:
    if chosen:
        row = {**_key(account, source, header), "mapping": dict(chosen)}
        upsert(connection, column_mappings, [row])


def _key(account: str, source: str, header: Header) -> dict[str, str]:
    names = "\n".join(sorted({name_key(name) for name in header.names if name}))
    return {"account": account, "source": source, "header": sha256(names.encode()).hexdigest()}
