"""A query's rows under the keys of a listing."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection

from services.core.desk import Desk
from services.domain.money import amount_text
from services.domain.objects import Kind
from services.state.objects.queries import objects_query
from services.store.rows import AnySelect

Row = dict[str, Any]

_OBJECT = "account id=object_id status amount currency order_id"
_STANDING = "confirmed contested not_found source happened_at"


def pick(connection: Connection, query: AnySelect, keys: str) -> Iterator[Row]:
    """`keys` lists names, each as `key` or `key=column`."""
    names = [(key.partition("=")[0], key.rpartition("=")[2]) for key in keys.split()]
    for found in connection.execute(query.execution_options(yield_per=1000)).mappings():
        yield {
            key: amount_text(value, found["currency"]) if isinstance(value, Decimal) else value
            for key, column in names
            for value in [found[column]]
        }


def object_rows(
    kind: Kind, extra: str, _: Desk, connection: Connection, at: datetime
) -> Iterator[Row]:
    return pick(connection, objects_query(kind), f"{_OBJECT} {extra} {_STANDING}")
