"""No process goes on with a store that was removed, replaced or migrated under it."""

import os
import shutil
from pathlib import Path

import pytest
from sqlalchemy import exc, text

from services.admin.setup.health import load_health
from services.domain.errors import StoreUnfit
from tests import bodies
from tests.admin.maintenance.restoring import put_back, take_backup
from tests.faults.site import postgresql_only, sqlite_only
from tests.processes import eventually
from tests.world import run_paydesk


def store_of(world):
    return Path(world.desk.db.url.database)


def migrate(world):
    with world.desk.db.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))


def remove(world):
    store_of(world).unlink()


def restore_over_it(world):
    put_back(world, take_backup(world))


def copy_over_it(world):
    """The file keeps its inode."""
    shutil.copy(take_backup(world), store_of(world))


def drop(world):
    with world.desk.db.engine.begin() as connection:
        connection.execute(text("DROP TABLE alembic_version"))


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (migrate, "migrated the store to format 9999"),
        (restore_over_it, "was replaced"),
        pytest.param(remove, "is gone", marks=sqlite_only),
        pytest.param(copy_over_it, "was replaced", marks=sqlite_only),
        pytest.param(drop, "schema is not what", marks=postgresql_only),
    ],
)
def test_the_receiver_the_worker_and_the_pages_stop(world, mishap, cause):
    world.post(bodies.payment())
    mishap(world)
    assert world.post(bodies.payment(id_="A2")).status == 503
    for use in (world.work, lambda: load_health(world.desk)):
        with pytest.raises(StoreUnfit, match=cause):
            use()


@sqlite_only
def test_real_processes_refuse_until_the_file_is_back_and_then_notice_a_restore(site):
    world, health = site.world, lambda: site.http.get(f"{receiver.url}/healthz").status_code
    store, away, backup = store_of(world), world.folder / "away", take_backup(world)
    worker, receiver = site.start("work"), site.start_receiver()
    assert site.status(receiver, site.payment()) == 200
    eventually(lambda: world.rows("payments"))

    store.rename(away)
    assert (site.status(receiver, site.payment()), health()) == (503, 503)
    eventually(lambda: "is gone" in (world.folder / "work.log").read_text())
    assert not store.exists()
    away.rename(store)
    assert (site.status(receiver, site.payment()), health()) == (200, 200)

    for process in (worker, receiver):
        process.terminate()
        process.wait(40)
    world.close()
    put_back(world, backup)
    assert run_paydesk(world.folder, "work", "--once").returncode == 0
    world.reconfigure()
    assert [restore.caught_up_at is not None for restore in load_health(world.desk).restores] == [
        True,
        True,
    ]


@sqlite_only
def test_checkpoints_are_no_replacement(world):
    for number in range(5):
        assert world.post(bodies.payment(id_=f"A{number}")).status == 200
        with world.desk.db.outside_transaction() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        os.utime(store_of(world))


def test_a_missing_column_is_named_and_a_bad_statement_is_no_outage(world):
    with pytest.raises(exc.DBAPIError), world.desk.db.read() as connection:
        connection.execute(text("SELEKT 1"))
    with world.desk.db.write() as connection:
        connection.execute(text("ALTER TABLE periodic_results DROP COLUMN failure"))
    with pytest.raises(StoreUnfit, match=r"schema is not what .* expects: .*failure"):
        load_health(world.desk)
