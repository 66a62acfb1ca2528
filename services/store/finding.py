"""Finding an account's rows by many keys, with queries that are built once.

A round makes dozens of these, and building a query takes longer than running it.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import starmap
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, Table, bindparam, select

from services.store.backends.key_lists import KEYS, is_listed
from services.store.rows import AnyRow, AnySelect, columns_for, of_account

T = TypeVar("T")
# Takes the account and the keys.
Finder = Callable[[Connection, str, Collection[Any]], Sequence[AnyRow]]


def finder(query: AnySelect, column: Column[Any]) -> Finder:
    """For the query's rows whose indexed `column` has one of the keys."""
    query = query.where(of_account(column.table, bindparam("of_account")), is_listed(column))

    def find(connection: Connection, account: str, keys: Collection[Any]) -> Sequence[AnyRow]:
        return connection.execute(query, {"of_account": account, KEYS: keys}).all() if keys else ()

    return find


def records_by(
    connection: Connection,
    account: str,
    record: type[T],
    column: Column[Any],
    keys: Collection[Any],
) -> list[T]:
    """The same, for whole rows as dataclasses."""
    of_class: type = record
    find = record_finder(of_class, column.table, column.name)
    return list(starmap(record, find(connection, account, keys)))


@cache
def record_finder(record: type, table: Table, column: str) -> Finder:
    return finder(select(*columns_for(table, record)), table.c[column])
