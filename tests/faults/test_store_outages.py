"""While the store cannot commit the answer is 503, and afterwards nobody has to do anything."""

import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from tests.faults.proxy import Proxy
from tests.faults.site import postgresql_only, sqlite_only
from tests.processes import eventually


def start_both(site):
    worker, receiver = site.start("work"), site.start_receiver()
    assert site.status(receiver, site.payment()) == 200
    eventually(lambda: site.world.rows("payments"))
    return worker, receiver


def check_outage(site, receiver, outage):
    notifications = [site.payment(), site.transfer()]
    with outage, ThreadPoolExecutor() as pool:
        health = pool.submit(site.http.get, f"{receiver.url}/healthz")
        assert list(pool.map(lambda each: site.status(receiver, each), notifications)) == [503, 503]
        assert health.result().status_code == 503

    eventually(lambda: site.http.get(f"{receiver.url}/healthz").is_success)
    assert [site.status(receiver, each) for each in notifications] == [200, 200]
    assert {each.object_id for each in notifications} <= site.stored()
    eventually(lambda: site.world.rows("payments", id=notifications[0].object_id))


@contextmanager
def no_room(*processes):
    """Every write to a file fails past its first bytes."""
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    for process in processes:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2000, most))
    try:
        yield
    finally:
        for process in processes:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (most, most))


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, timeout=60)) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def between(begin, end):
    begin()
    try:
        yield
    finally:
        end()


@sqlite_only
def test_a_full_disk_and_a_locked_file(site):
    world = site.world
    worker, receiver = start_both(site)
    with no_room(worker):
        assert world.post(site.payment().body).status == 200
        eventually(lambda: "store is unavailable" in (world.folder / "work.log").read_text())
        assert len(world.rows("payments")) == 1
    check_outage(site, receiver, no_room(receiver))
    check_outage(site, receiver, locked(Path(world.desk.db.url.database)))

    assert len(world.rows("payments")) == 4
    with world.desk.db.read() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
    site.verify()


@postgresql_only
def test_postgresql_going_away_and_falling_silent(site):
    proxy = site.enter_context(closing(Proxy(site.world.desk.db.url)))
    site.configure(store={"url": proxy.url})
    _, receiver = start_both(site)
    check_outage(site, receiver, between(proxy.go_away, proxy.come_back))
    check_outage(site, receiver, between(proxy.fall_silent, proxy.come_back))
    site.verify()
