"""A backup taken under load restores."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from services.domain.errors import InputError
from services.maintenance.backup import back_up
from services.maintenance.verifying import compare_with_rebuild
from tests import bodies
from tests.processes import eventually
from tests.world import World


@pytest.fixture
def world(tmp_path):
    """Always on SQLite: PostgreSQL has pg_dump."""
    world = World(tmp_path, "sqlite:///live.db")
    yield world
    world.close()


def test_a_backup_has_all_that_was_acknowledged_before_it_began(world, tmp_path):
    acknowledged = []

    def keep_posting():
        for number in range(150):
            assert world.post(bodies.payment(id_=f"A{number}")).status == 200
            acknowledged.append(f"A{number}")

    with ThreadPoolExecutor(1) as pool:
        posting = pool.submit(keep_posting)
        eventually(lambda: len(acknowledged) >= 20)
        before = set(acknowledged)
        back_up(world.desk, tmp_path / "copy.db")
        posting.result()
    assert (tmp_path / "copy.db").stat().st_mode & 0o777 == 0o600

    world.reconfigure(store={"url": "sqlite:///copy.db"})
    world.derive()
    assert {row["id"] for row in world.rows("payments")} >= before
    assert compare_with_rebuild(world.desk) == []


@pytest.mark.parametrize(("name", "cause"), [("live.db", "exists"), ("no/x.db", "Cannot write")])
def test_a_backup_replaces_nothing_and_names_what_is_wrong(world, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        back_up(world.desk, tmp_path / name)
