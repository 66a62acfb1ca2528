"""A restored store says so by itself, and catches up."""

import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest

from services.admin.maintenance.catching_up import stop_waiting
from services.core.desk import create_store
from services.domain.actors import SYSTEM, Forbidden
from services.domain.errors import InputError
from services.state.coverage.gaps import load_recorded_gaps
from services.store.continuity.restores import is_catching_up, latest_restore
from tests.admin.maintenance.first_format import first_format
from tests.admin.maintenance.restoring import put_back, restore, take_backup
from tests.faults.site import postgresql_only, sqlite_only
from tests.pages.harness import open_page, text_of
from tests.world import FINANCE, START, run_paydesk


@pytest.fixture
def world(new_world):
    world = new_world(with_shop=True)
    world.work()
    return world


def restored(world, account="shop"):
    with world.desk.db.read() as connection:
        return latest_restore(connection, account)


def waits(world):
    with world.desk.db.read() as connection:
        return is_catching_up(connection, "shop")


def run(world, **duration):
    world.later(**duration)
    world.inbox.beat()
    world.work()


def lose_a_paid_order(world):
    backup = take_backup(world)
    world.later(hours=1)
    order = world.woo.create_order(payment_request_id="attempt")
    payment = world.waffo.create_payment(order_id=str(order.id), request_id="attempt")
    run(world, hours=1)
    restore(world, backup)
    assert world.rows("payments") == []
    return payment


def test_a_restart_and_a_backup_are_no_restore(world):
    world.waffo.create_payment()
    run(world, minutes=1)
    take_backup(world)
    world.later(days=1)
    create_store(world.desk.settings)
    world.reconfigure()
    assert restored(world) is None


def test_what_was_acknowledged_after_the_backup_is_found_again(world):
    payment = lose_a_paid_order(world)
    assert (restored(world).lost_from, waits(world)) == (START, True)

    world.work()
    assert world.one("payments")["id"] == payment.id
    assert restored(world).caught_up_at == restored(world, "funds").caught_up_at == world.clock()
    with world.desk.db.read() as connection:
        (gap,) = load_recorded_gaps(connection, "shop")
    assert (gap.kind, gap.started_at, gap.ended_at) == ("restore", START, world.clock())

    world.later(hours=1)
    world.reconfigure()
    assert not waits(world)


@pytest.mark.parametrize("peer", ["woo", "waffo"])
def test_it_has_not_caught_up_while_the_shop_or_the_provider_is_down(world, peer):
    payment = lose_a_paid_order(world)
    getattr(world, peer).faults.add("down")
    for _ in range(4):
        run(world, hours=1)
        assert waits(world)
    getattr(world, peer).faults.clear()
    run(world, minutes=5)
    assert (waits(world), world.one("payments")["id"]) == (False, payment.id)


def test_an_admin_can_stop_the_wait(world):
    lose_a_paid_order(world)
    world.woo.faults.add("down")
    world.work()
    with pytest.raises(Forbidden):
        stop_waiting(world.desk, FINANCE, "shop")
    stop_waiting(world.desk, SYSTEM, "shop")
    assert (waits(world), restored(world).cut_short_by) == (False, SYSTEM.name)


def test_a_second_restore_keeps_the_start_of_a_gap_that_is_still_open(world):
    lose_a_paid_order(world)
    backup = take_backup(world)
    world.later(hours=1)
    restore(world, backup)
    assert (restored(world).lost_from, restored(world).noticed_at) == (START, world.clock())


@sqlite_only
def test_a_plain_copy_of_the_file_is_noticed_once_a_notification_is_missing(world):
    world.close()
    copy = shutil.copy(world.desk.db.url.database, world.folder / "copy")
    restore(world, copy)
    assert restored(world) is None
    world.waffo.create_payment()
    run(world, minutes=1)
    restore(world, copy)
    assert restored(world).lost_from == START


@sqlite_only
def test_a_backup_is_not_opened_with_the_log_of_the_store_that_it_replaced(world):
    backup, store = take_backup(world), world.desk.db.url.database
    world.waffo.create_payment()
    world.work()
    shutil.copy(f"{store}-wal", world.folder / "log")
    world.close()
    put_back(world, backup)
    shutil.copy(world.folder / "log", f"{store}-wal")
    with pytest.raises(InputError, match=r"\.db-wal belongs to the store that it replaced"):
        world.reconfigure()


@postgresql_only
def test_a_running_process_notices_a_failover(world):
    run(world, minutes=1)
    with world.desk.db.write() as connection:
        connection.exec_driver_sql("UPDATE store_origin SET place = 'an earlier timeline'")
    world.later(seconds=10)
    world.inbox.beat()
    assert restored(world).lost_from == START + timedelta(minutes=1)


@pytest.mark.parametrize("from_backup", [False, True])
def test_a_backup_of_the_first_format_is_told_from_an_upgrade(world, new_store_url, from_backup):
    with first_format(world, new_store_url()) as old:
        stopped = SimpleNamespace(folder=world.folder, desk=SimpleNamespace(db=old))
        backup = back_up_as_first_format(stopped)
        old.close()
        if from_backup:
            put_back(stopped, backup)
    assert waits(world) == from_backup


def back_up_as_first_format(world):
    if not world.desk.db.is_sqlite:
        return take_backup(world)
    file = world.folder / "first-format.db"
    with world.desk.db.read() as connection, closing(sqlite3.connect(file)) as copy:
        connection.connection.driver_connection.backup(copy)
    return file


def test_a_restore_that_leaves_no_trace_can_be_declared_and_the_wait_ended(world):
    world.write_config()
    assert run_paydesk(world.folder, "restored", "--since", "2026-05-31").returncode == 0
    assert restored(world).lost_from == START - timedelta(days=1)
    assert "begins when the worker runs" in text_of(open_page("status", world.desk))
    for answer, still_waits in (("n", True), ("y", False)):
        done = run_paydesk(world.folder, "restored", "--stop-waiting", input=answer)
        assert ("may pass as its first" in done.stdout, waits(world)) == (True, still_waits)
