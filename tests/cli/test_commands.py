"""The commands, as a merchant's scripts run them."""

import getpass
import json
from datetime import timedelta

import httpx
import pytest

from services.domain.clock import system_clock
from tests.browser.harness import free_port
from tests.processes import answers, eventually, started
from tests.world import run_paydesk


@pytest.fixture
def world(new_world):
    """An hour ago by the real clock, with both APIs on loopback."""
    world = new_world(now=system_clock() - timedelta(hours=1))
    world.ports = {"receiver": {"port": free_port()}, "dashboard": {"port": free_port()}}
    with world.waffo.serve() as waffo, world.sixmm.serve() as sixmm:
        apis = {"shop": {"api_url": waffo}, "funds": {"api_url": sixmm}}
        world.write_config(accounts=apis, **world.ports)
        yield world


def listed(world, what, *options):
    return json.loads(run_paydesk(world.folder, "list", what, "--json", *options).stdout)


def test_from_a_lost_notification_to_a_decision(world):
    paid = world.waffo.create_payment("4800", "JPY", order_id="1001")
    lost = world.waffo.create_payment("19.90", "USD", order_id="1002", lose=True)
    world.courier.deliver_due()
    created = world.clock().isoformat()
    (world.folder / "orders.csv").write_text(
        "order_id,status,amount,currency,created_at,payment_request_id\n"
        f"1001,processing,4800,JPY,{created},{paid.request_id}\n"
        f"1002,pending,19.90,USD,{created},{lost.request_id}\n"
        f"1003,completed,5.00,USD,{created},\n"
    )
    world.clock.now = system_clock()
    imported = run_paydesk(world.folder, "import", "orders", "orders.csv", "--account", "shop")
    assert imported.returncode == 0

    checked = run_paydesk(world.folder, "reconcile", "--json")
    assert checked.returncode == 1
    counts = {"matched": 1, "mismatched": 1, "unchecked": 1, "failed_inquiries": 0, "failures": []}
    assert json.loads(checked.stdout).items() >= counts.items()

    def lost_delivery(*options):
        rows = listed(world, "deliveries", *options)
        return next(row["state"] for row in rows if row["object_id"] == lost.id)

    assert lost_delivery() == "retrying"
    assert lost_delivery("--at", (system_clock() + timedelta(days=1)).isoformat()) == "failed"

    (case,) = listed(world, "exceptions")
    assert (case["kind"], case["order_id"], case["amount"]) == (
        "paid_not_recorded",
        "1002",
        "19.90",
    )
    decide = ("decide", case["id"], "--version", 1, "--action", "resolve", "--reason", "Shipped")
    assert run_paydesk(world.folder, *decide).returncode == 0
    again = run_paydesk(world.folder, *decide)
    assert (again.returncode, "lready decided" in again.stderr) == (2, True)
    (decision,) = listed(world, "decisions")
    assert (decision["by"], decision["reason"]) == (getpass.getuser(), "Shipped")
    assert run_paydesk(world.folder, "verify").returncode == 0


def test_serve_runs_all_three_parts_and_takes_them_down_with_it(world):
    receiver, dashboard = (f"http://127.0.0.1:{part['port']}" for part in world.ports.values())
    world.clock.now = system_clock()
    with started(world.folder, "serve") as process:
        eventually(lambda: answers(f"{receiver}/healthz"))
        payment = world.waffo.create_payment()
        headers, body = world.waffo.signed(world.courier.about(payment.id)[0].body)
        answer = httpx.post(f"{receiver}/webhooks/shop", headers=headers, content=body)
        assert world.waffo.accepts(answer)
        assert eventually(lambda: world.rows("payments"))[0]["status"] == "PAY_SUCCESS"
        eventually(lambda: answers(f"{dashboard}/_stcore/health"))

        second = run_paydesk(world.folder, "receive")
        assert (second.returncode, "Cannot listen on port" in second.stderr) == (2, True)
    assert process.returncode == 0
    assert not answers(f"{dashboard}/_stcore/health")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("list", "payments", "--at", "soon"), "--at"),
        (("reconcile", "--account", "nobody"), "no account 'nobody'"),
        (("reconcile", "--from", "2026-02-01", "--to", "2026-01-01"), "must begin before"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_no_traceback(world, arguments, cause):
    result = run_paydesk(world.folder, *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_without_a_store_a_command_says_what_to_do_and_creates_nothing(tmp_path):
    (tmp_path / "paydesk.toml").write_text("")
    result = run_paydesk(tmp_path, "list", "events")
    assert (result.returncode, "paydesk init" in result.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["paydesk.toml"]
