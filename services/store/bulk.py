"""Writing many rows at once. SQLAlchemy's work for each row costs more than the database's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Dialect, Insert, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.dialects.postgresql import psycopg

# Each length is a statement of its own, which SQLite keeps with its last values.
ROWS_PER_STATEMENT = 20

Values = Mapping[str, Any]
AnyInsert = sqlite.Insert | postgresql.Insert
# Makes the INSERT for a dialect, a table and the names of the given columns.
Builder = Callable[[Dialect, Table, tuple[str, ...]], Insert]


def insert_into(dialect: Dialect, table: Table, _names: Sequence[str] = ()) -> AnyInsert:
    """An INSERT that takes ON CONFLICT."""
    return sqlite.insert(table) if dialect.name == "sqlite" else postgresql.insert(table)


@dataclass(frozen=True)
class _Prepared:
    sql: str
    # Each parameter's name, and what turns its value into the driver's.
    parameters: Sequence[tuple[str, Callable[[Any], Any] | None]]


def write_many(connection: Connection, build: Builder, table: Table, rows: Sequence[Values]) -> int:
    """Returns how many were written. Every row must have the first row's keys."""
    if not rows:
        return 0
    prepared = _prepare(connection.dialect, build, table, tuple(rows[0]))
    columns = [
        _converted(list(map(itemgetter(name), rows)), convert)
        for name, convert in prepared.parameters
    ]
    if connection.dialect.name == "sqlite":
        return _write_to_sqlite(connection, prepared.sql, columns)
    return connection.exec_driver_sql(prepared.sql, list(zip(*columns, strict=True))).rowcount


def _write_to_sqlite(connection: Connection, sql: str, columns: list[list[Any]]) -> int:
    """Many rows in each statement: for `executemany`, a thread waits for the GIL after each."""
    # The driver is at its slowest with None, so a later column without values is written as NULL.
    filled = [True] + [column.count(None) < len(column) for column in columns[1:]]
    placeholders = f"({', '.join('?' * len(columns))})"
    row = f"({', '.join('?' if has_values else 'NULL' for has_values in filled)})"
    rows = list(zip(*compress(columns, filled), strict=True))
    written = 0
    for start in range(0, len(rows), ROWS_PER_STATEMENT):
        some = rows[start : start + ROWS_PER_STATEMENT]
        statement = sql.replace(placeholders, ", ".join([row] * len(some)))
        written += connection.exec_driver_sql(statement, tuple(chain(*some))).rowcount
    return written


def _converted(values: list[Any], convert: Callable[[Any], Any] | None) -> list[Any]:
    return [None if value is None else convert(value) for value in values] if convert else values


@lru_cache(maxsize=512)
def _prepare(dialect: Dialect, build: Builder, table: Table, names: tuple[str, ...]) -> _Prepared:
    # psycopg takes positional parameters too, but SQLAlchemy writes named ones for it.
    positional = dialect if dialect.positional else psycopg.dialect(paramstyle="format")  # type: ignore[no-untyped-call]
    compiled = build(dialect, table, names).inline().compile(dialect=positional, column_keys=names)
    parameters = [
        (name, table.c[name].type.dialect_impl(dialect).bind_processor(dialect))
        for name in compiled.positiontup or ()
    ]
    return _Prepared(str(compiled), parameters)
