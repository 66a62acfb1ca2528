"""Long work beside the receiver. It answers 503 after 4.5 s, so a 200 came in time."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from services.store import database
from services.store.tables.work import dirty
from tests import bodies
from tests.faults.site import sqlite_only
from tests.processes import eventually

ORDERS, ASKED_ABOUT = 5000, 50


def test_an_import_and_a_reconciliation_leave_every_answer_in_time(site):
    world = site.world
    lost = [world.waffo.create_payment(order_id=f"o{n}", lose=True) for n in range(ASKED_ABOUT)]
    references = {payment.order_id: payment.request_id for payment in lost}
    rows = (
        f"o{n},paid,100.00,USD,{world.clock().isoformat()},{references.get(f'o{n}', '')}\n"
        for n in range(ORDERS)
    )
    header = "order_id,status,amount,currency,created_at,payment_request_id\n"
    (world.folder / "orders.csv").write_text(header + "".join(rows))
    site.start("work")
    with site.traffic(site.start_receiver(), senders=2, pause=0.2) as statuses:
        assert site.start("import", "orders", "orders.csv", "--account", "shop").wait(300) == 0
        assert site.start("reconcile").wait(300) == 1

    assert set(statuses.values()) == {200}
    assert len(world.rows("orders", result="matched")) == ASKED_ABOUT


@sqlite_only
def test_a_waiting_receiver_goes_before_a_writer_that_never_pauses(world):
    store = world.desk.db
    with ThreadPoolExecutor() as pool:
        with store.write():
            reply = pool.submit(world.post, bodies.payment())
            eventually(Path(f"{store.url.database}-waiting").exists)
        with store.write():
            assert len(world.rows("events")) == 1
    assert reply.result().status == 200


@sqlite_only
def test_the_log_that_a_long_read_made_grow_is_cut_back(new_world, monkeypatch):
    monkeypatch.setattr(database, "MAX_IDLE_LOG_BYTES", 2**20)
    monkeypatch.setattr(database, "CHECKPOINT_PAGES", 100)
    world = new_world()
    log = Path(f"{world.desk.db.url.database}-wal")
    with world.desk.db.read() as reader:
        reader.execute(dirty.select()).all()
        for number in range(10):
            world.post(bodies.payment(id_=f"A{number}", padding="x" * 900_000))
        assert log.stat().st_size > 8 * 2**20
    for number in range(2):
        world.post(bodies.payment(id_=f"B{number}"))
    assert log.stat().st_size <= 2**20
