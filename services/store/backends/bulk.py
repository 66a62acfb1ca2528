"""Writing many rows at once through the driver, as SQLAlchemy is slow for each row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, compress
from typing import Any

from sqlalchemy import Boolean, Column, Connection, Dialect, Insert, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.dialects.postgresql import psycopg

from services.store.types import Convert

# Each number of rows needs its own statement, and SQLite's cache keeps every statement with its
# last values. A small limit keeps that cache small.
ROWS_PER_STATEMENT = 50

# For each column's name, its value in every row.
Columns = Mapping[str, Sequence[Any]]
AnyInsert = sqlite.Insert | postgresql.Insert
# Makes the INSERT for a dialect, a table and the names of the given columns.
Builder = Callable[[Dialect, Table, tuple[str, ...]], Insert]

_BITS = {True: 1, False: 0, None: None}


def insert_into(dialect: Dialect, table: Table, _names: Sequence[str] = ()) -> AnyInsert:
    """An INSERT that takes ON CONFLICT. After an error, its transaction must be rolled back."""
    if dialect.name != "sqlite":
        return postgresql.insert(table)
    # With the default OR ABORT, SQLite copies each page that it changes, to be able to undo just
    # this statement. OR FAIL saves those copies.
    return sqlite.insert(table).prefix_with("OR FAIL")


@dataclass(frozen=True)
class _Prepared:
    sql: str
    # Each parameter's name, and what turns its value into the driver's.
    parameters: Sequence[tuple[str, Convert | None]]


def write_many(connection: Connection, build: Builder, table: Table, columns: Columns) -> int:
    """Returns how many rows were written."""
    if not columns:
        return 0
    prepared = _prepare(connection.dialect.name, build, table, tuple(columns))
    if connection.dialect.name == "sqlite":
        return _write_to_sqlite(connection, prepared, columns)
    rows = zip(*(_converted(columns, *parameter) for parameter in prepared.parameters), strict=True)
    return connection.exec_driver_sql(prepared.sql, list(rows)).rowcount


def _write_to_sqlite(connection: Connection, prepared: _Prepared, columns: Columns) -> int:
    """Puts many rows in each statement, as `executemany` waits for the GIL after every row."""
    # The driver binds None slowly, so an empty column is written as a literal NULL. The first
    # column is always bound, so that there is at least one parameter.
    filled = (True, *(_has_values(columns[name]) for name, _ in prepared.parameters[1:]))
    bound = [_converted(columns, *each) for each in compress(prepared.parameters, filled)]
    values = tuple(chain.from_iterable(zip(*bound, strict=True)))
    written, step = 0, ROWS_PER_STATEMENT * len(bound)
    for start in range(0, len(values), step):
        some = values[start : start + step]
        statement = _for_rows(prepared.sql, filled, len(some) // len(bound))
        written += connection.exec_driver_sql(statement, some).rowcount
    return written


def _has_values(column: Sequence[Any]) -> bool:
    return column[0] is not None or column.count(None) < len(column)


def _converted(columns: Columns, name: str, convert: Convert | None) -> Any:
    return map(convert, columns[name]) if convert else columns[name]


@lru_cache(maxsize=512)
def _for_rows(sql: str, filled: tuple[bool, ...], number: int) -> str:
    row = f"({', '.join('?' if has_values else 'NULL' for has_values in filled)})"
    return sql.replace(f"({', '.join('?' * len(filled))})", ", ".join([row] * number))


@lru_cache(maxsize=512)
def _prepare(backend: str, build: Builder, table: Table, names: tuple[str, ...]) -> _Prepared:
    dialect = _positional_dialect(backend)
    compiled = build(dialect, table, names).inline().compile(dialect=dialect, column_keys=names)
    parameters = [(name, _converter(dialect, table.c[name])) for name in compiled.positiontup or ()]
    return _Prepared(str(compiled), parameters)


@cache
def _positional_dialect(backend: str) -> Dialect:
    if backend == "sqlite":
        return sqlite.dialect()
    # psycopg takes positional parameters too, but SQLAlchemy writes named ones for it.
    return psycopg.dialect(paramstyle="format")  # type: ignore[no-untyped-call]


def _converter(dialect: Dialect, column: Column[Any]) -> Convert | None:
    if dialect.name == "sqlite" and isinstance(column.type, Boolean):
        return _BITS.__getitem__
    return column.type.dialect_impl(dialect).bind_processor(dialect)
