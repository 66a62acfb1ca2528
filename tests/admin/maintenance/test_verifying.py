"""The state can be checked against the facts, and derived again."""

import os
import signal
import subprocess
import sys

import pytest

from services.admin.maintenance.rebuilding import rebuild
from services.admin.maintenance.verifying import compare_with_rebuild
from services.store.tables.comparisons import comparisons
from services.store.tables.state import deliveries, objects
from tests.world import ROOT


@pytest.fixture
def world(new_world):
    world = new_world(with_shop=True)
    for sending in ({}, {"lose": True}):
        order = world.woo.create_order(payment_request_id=f"attempt {sending}")
        payment = world.waffo.create_payment(
            order_id=str(order.id), request_id=f"attempt {sending}", **sending
        )
    world.waffo.create_refund(payment, "10.00")
    world.waffo.create_chargeback(payment)
    world.waffo.create_subscription()
    world.sixmm.create_transfer()
    for _ in range(2):
        world.work()
        world.later(hours=13)
    world.work()
    return world


def test_an_untouched_store_equals_its_rebuild_even_with_facts_still_waiting(world):
    world.waffo.create_payment()
    world.later(days=3)
    before = world.rows("payments")
    assert compare_with_rebuild(world.desk) == []
    assert world.rows("payments") == before


@pytest.mark.parametrize(
    "tampering",
    [
        objects.update().filter_by(kind="refund").values(amount=1),
        objects.delete().filter_by(kind="transfer"),
        deliveries.update().filter_by(basis="inferred").values(state="delivered", fails_at=None),
        deliveries.delete().filter_by(state="delivered"),
        comparisons.update().values(result="matched"),
    ],
    ids=lambda statement: str(statement)[:24],
)
def test_changed_state_is_found_and_a_rebuild_mends_it_and_no_case_moves(world, tampering):
    cases = world.rows("exceptions")
    with world.desk.db.write() as connection:
        assert connection.execute(tampering).rowcount
    assert tampering.table.name in {found.table for found in compare_with_rebuild(world.desk)}

    rebuild(world.desk)
    assert compare_with_rebuild(world.desk) == []
    assert world.rows("exceptions") == cases


def test_a_changed_setting_reaches_the_state_when_the_worker_next_starts(world):
    assert world.rows("deliveries", basis="inferred")
    world.reconfigure(accounts={"shop": {"notified": ["refund"]}})
    world.work()
    assert world.rows("deliveries", basis="inferred") == []
    assert compare_with_rebuild(world.desk) == []


def test_the_copy_has_no_name_while_it_is_used_so_no_way_of_stopping_leaves_it(world, tmp_path):
    """SIGKILL stands for the others: nothing can clean up after it."""
    die = "lambda _: os.kill(os.getpid(), signal.SIGKILL)"
    script = (
        "import os, signal; from services.cli.base import opened_desk\n"
        "from services.admin.maintenance.verifying import compare_with_rebuild\n"
        f"with opened_desk() as desk: compare_with_rebuild(desk, {die})"
    )
    world.write_config()
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    variables = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-c", script], cwd=world.folder, env=variables)
    assert (done.returncode, list(scratch.iterdir())) == (-signal.SIGKILL, [])
