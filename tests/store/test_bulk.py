from datetime import timedelta

import pytest
from sqlalchemy import exc, select

from services.store.bulk import ROWS_PER_STATEMENT
from services.store.rows import insert, insert_new, upsert
from services.store.tables.deliveries import incidents
from tests.world import START

MANY = 2 * ROWS_PER_STATEMENT + 3


def incident(number, ended_at=None):
    return {
        "id": f"{number:03} (?, ?) %s",
        "account": "shop",
        "started_at": START + timedelta(microseconds=number),
        "ended_at": ended_at,
        "affected": number,
        "inquired_for": None,
    }


def stored(connection):
    return [row._asdict() for row in connection.execute(select(incidents).order_by("id"))]


def test_rows_keep_their_own_values_and_gaps(world):
    rows = [incident(number, START if number % 7 == 3 else None) for number in range(MANY)]
    with world.desk.db.write() as connection:
        assert insert_new(connection, incidents, rows[::2]) == len(rows[::2])
        assert insert_new(connection, incidents, rows) == len(rows[1::2])
        assert stored(connection) == rows


def test_an_upsert_can_empty_a_whole_column(world):
    emptied = [incident(number) for number in range(MANY)]
    with world.desk.db.write() as connection:
        insert(connection, incidents, [incident(number, START) for number in range(MANY)])
        upsert(connection, incidents, emptied)
        assert stored(connection) == emptied


def test_a_row_without_any_value_is_refused_and_not_skipped(world):
    with pytest.raises(exc.IntegrityError), world.desk.db.write() as connection:
        insert(connection, incidents, [dict.fromkeys(incident(0))])
