"""A fictional store of format 0001, in which most cases are decided and ten payments are held.

Version 88454d1 wrote it. Each order's id says what happened to it. Every case was dismissed, but:
`undecided` has none decided; `twice` awaits a refund's approval; `twice-released` and the dunning
case were updated; `released` is cancelled and paid short, and only its amount case was updated.
The messages about `not-yet-delivered` are still queued.
"""

import gzip
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, text

from services.admin.maintenance.rebuilding import rebuild
from services.state.outbox.hold_queries import list_held
from services.store.setup import MIGRATIONS
from tests.state.outbox.shops import EVENTS, RELAY, events, onward, settle, waffo_success
from tests.world import World

HERE = Path(__file__).parent
KEY = HERE.parents[1] / "store/released/0001/fictional-store-key.txt"
AS_OF = datetime(2026, 7, 2, 2, 30, tzinfo=UTC)
SETTINGS = {"shop": EVENTS | RELAY | {"dunning": {"suspend_after": 1}}}
STILL_QUEUED = "evt_15d7cf1c92da736127516dcf65ef5b58"
DECIDED = "SELECT id, state, version FROM cases WHERE id IN (SELECT case_id FROM decisions)"


def copy_rows(source, url):
    """Into an empty PostgreSQL store of format 0001."""
    engine, tables = create_engine(url), MetaData()
    with engine.begin() as target:
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0001")
        tables.reflect(target, only=lambda name, _: name != "alembic_version")
        for table in tables.tables.values():
            rows = source.execute(text(f"SELECT * FROM {table.name}")).mappings().all()
            if rows:
                target.execute(table.insert(), [dict(row) for row in rows])
            if (serial := table.autoincrement_column) is not None:
                sequence = f"pg_get_serial_sequence('{table.name}', '{serial.name}')"
                target.execute(text(f"SELECT setval({sequence}, 1000000)"))
    engine.dispose()


@pytest.fixture
def world(tmp_path, store_url):
    file = tmp_path / "old.db"
    file.write_bytes(gzip.decompress((HERE / "store_0001/store.sqlite.gz").read_bytes()))
    shutil.copy(KEY, tmp_path / "store.key")
    old = create_engine(f"sqlite:///{file}")
    with old.connect() as connection:
        decided = {id_: tuple(rest) for id_, *rest in connection.execute(text(DECIDED))}
        if store_url.startswith("sqlite"):
            store_url = str(old.url)
        else:
            copy_rows(connection, store_url)
    old.dispose()
    world = World(tmp_path, store_url, now=AS_OF, accounts=SETTINGS)
    world.decided = decided
    world.handler.answer = waffo_success(world)
    # The stand-in knows none of these payments.
    world.waffo.faults.add("down")
    yield world
    world.close()


def test_decided_cases_stay_decided_and_the_shop_is_sent_nothing_again(world):
    messages, cases = len(onward(world)), {row["id"] for row in world.rows("exceptions")}
    settle(world)
    rebuild(world.desk)
    settle(world)
    after = {row["id"]: (row["state"], row["version"]) for row in world.rows("exceptions")}
    assert len(world.decided) == 23
    assert {id_: after[id_] for id_ in world.decided} == world.decided
    # The store's clock was moved a month with no receiver running, which is an outage.
    assert {row["kind"] for row in world.rows("exceptions") if row["id"] not in cases} <= {"outage"}
    assert len(onward(world)) == messages
    assert [event["id"] for event in events(world)] == [STILL_QUEUED]
    assert len(world.handler.received) == 2
    assert len(list_held(world.desk)) == 10


def test_an_update_from_before_the_upgrade_still_releases(world):
    settle(world)
    world.import_orders(world.order("released", "pending"))
    settle(world)
    assert [event["data"]["order_id"] for event in events(world)[1:]] == ["released"]


def test_a_fact_that_arrives_with_the_upgrade_still_reopens_its_case(world):
    world.import_orders(world.order("short", "pending", "120.00", created_at=AS_OF.replace(hour=0)))
    settle(world)
    assert world.one("exceptions", order_id="short", kind="amount_mismatch")["state"] == "open"
