"""A backup taken under load restores."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from services.admin.maintenance.backup import back_up
from services.admin.maintenance.verifying import compare_with_rebuild
from services.domain.errors import InputError, StoreUnfit
from tests import bodies
from tests.pages.harness import open_page, text_of
from tests.processes import eventually
from tests.world import World, run_paydesk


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


def test_each_night_adds_a_file_and_only_this_stores_oldest_go(world, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    others = {"notes.txt", "live-00000000-20200101T000000Z.db"}
    for name in (*others, f".live-{world.desk.keyring.id}-partial"):
        (folder / name).write_text("left by someone else, or by a killed backup")
    assert "None yet" in text_of(open_page("status", world.desk))

    made = []
    for days in (0, 0, 1, 1):
        world.later(days=days)
        made.append(back_up(world.desk, folder, keep=2).file.name)
    assert made[-1] == f"live-{world.desk.keyring.id}-20260603T000000Z.db"
    assert {file.name for file in folder.iterdir()} == {*others, *made[-2:]}
    world.later(hours=5)
    assert "5 hours ago" in text_of(open_page("status", world.desk))


def test_the_command_takes_a_folder_and_says_what_it_deleted(world, tmp_path):
    world.write_config()
    missing = run_paydesk(tmp_path, "backup", "backups/")
    assert (missing.returncode, "no folder" in missing.stderr) == (2, True)
    (tmp_path / "backups").mkdir()
    old = back_up(world.desk, tmp_path / "backups").file
    done = run_paydesk(tmp_path, "backup", "backups", "--keep", "1")
    assert (done.returncode, f"Deleted backups/{old.name}" in done.stdout) == (0, True)
    assert len(list((tmp_path / "backups").iterdir())) == 1


def test_a_damaged_store_replaces_no_good_backup(world, tmp_path):
    world.post(bodies.payment())
    good = back_up(world.desk, tmp_path, keep=1).file
    with world.desk.db.outside_transaction() as connection:
        page = connection.exec_driver_sql("SELECT rootpage FROM sqlite_master WHERE name='bodies'")
        offset = (page.scalar() - 1) * 4096
    world.close()
    with (tmp_path / "live.db").open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 100)
    world.reconfigure()
    with pytest.raises(StoreUnfit, match="damaged"):
        back_up(world.desk, tmp_path, keep=1)
    assert list(tmp_path.glob("*live-*")) == [good]
