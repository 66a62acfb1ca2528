"""What a preview says that a file would change."""

from datetime import timedelta

import pytest

from services.workflows.imports import previewing
from services.workflows.imports.kinds.portal_log.records import PortalLogImport
from services.workflows.imports.options import parse_zone
from services.workflows.imports.past import list_imports, load_import
from services.workflows.imports.withdrawing import effects_of
from tests import bodies
from tests.state.outbox.shops import EVENTS, both
from tests.workflows.imports.files import LOG, bring, job, orders, settle, take_back
from tests.workflows.support.helpers import everything_stored
from tests.world import FINANCE


def effects(world, *args, **options):
    return list(map(str, job(world, *args, **options).preview().effects))


def ten(amount):
    return orders(*(f"{number} paid {amount}" for number in range(10)))


@pytest.fixture
def paid(world):
    for number in range(10):
        world.post(bodies.payment(id_=f"A{number}", merchantOrderId=str(number)))
    world.clock.advance(timedelta(hours=1))
    bring(world, ten(100))
    return world


@pytest.mark.parametrize("chunk", [3, 1000])
def test_wrong_amounts_are_counted_and_nothing_is_stored(paid, monkeypatch, chunk):
    monkeypatch.setattr(previewing, "PASS_SIZE", chunk)
    before = everything_stored(paid)
    assert effects(paid, ten(97), complete=True) == [
        "All 10 amounts differ from what the provider confirmed.",
        "Orders whose status, amounts or dates would change: 10.",
        "Exceptions that would open: 10.",
    ]
    assert everything_stored(paid) == before
    wrong = load_import(paid.desk, bring(paid, ten(97), complete=True))
    assert paid.open_cases() == ["amount_mismatch"] * 10
    assert "Exceptions that would close: 10." in map(str, effects_of(paid.desk, FINANCE, wrong))
    assert len(paid.open_cases()) == 10


def test_a_file_that_changes_nothing_says_so(paid):
    assert effects(paid, ten(100)) == ["No status, amount or exception would change."]


def test_it_tells_what_a_complete_file_changes_by_leaving_orders_out(paid):
    take_back(paid, list_imports(paid.desk)[0].id)
    bring(paid, ten(100), shop="eu")
    assert effects(paid, orders("0 paid 100", "77 paid 5"), shop="eu", complete=True) == [
        "Orders that would be added: 1.",
        "Orders that would no longer count: 9.",
        "Exceptions that would open: 9.",
    ]


def test_it_says_when_it_has_not_tried_everything(paid, monkeypatch):
    monkeypatch.setattr(previewing, "PASS_SIZE", 2)
    monkeypatch.setattr(previewing, "MAX_TRIED", 4)
    preview = job(paid, ten(97)).preview()
    assert (preview.count, str(preview.effects[0])[:27]) == (10, "Only the first 4 were tried")


def test_it_warns_of_a_release_and_sends_nothing(new_world):
    world = new_world(accounts=both(EVENTS))
    bring(world, orders("1001 pending 100"))
    world.waffo.create_payment("9.00", "USD", order_id="1001")
    settle(world)
    said = effects(world, orders("1001 pending 9"))
    assert "Messages that would go to the shop, and cannot be taken back: 1." in said
    world.work()
    assert world.handler.received == []


def log_of(world, payments, hours):
    at = world.clock() + timedelta(hours=hours)
    return LOG + "".join(f"Payment,SUCCESS,{p.id},{at:%Y-%m-%d %H:%M},-\n" for p in payments)


@pytest.mark.parametrize(("hours", "zone"), [(8, "UTC+08:00"), (-5.5, "UTC-05:30")])
def test_a_log_in_another_zone_is_noticed(world, hours, zone):
    payments = [world.waffo.create_payment() for _ in range(3)]
    world.derive()
    log = log_of(world, payments, hours)
    world.later(days=1)
    (note,) = job(world, log, PortalLogImport).preview().notes
    assert f"in 3 of 3 rows compared. They seem to be in {zone}" in str(note)
    assert job(world, log, PortalLogImport, timezone=parse_zone(zone)).preview().notes == []
    assert job(world, log, PortalLogImport).run().notes == [note]


def test_notifications_that_all_came_an_hour_late_are_no_wrong_zone(world):
    payments = [world.waffo.create_payment(lose=True) for _ in range(3)]
    log = log_of(world, payments, 0)
    world.later(hours=1)
    for sent in world.waffo.notifications:
        world.inbox.receive("shop", world.waffo.headers_for(sent.body), sent.body)
    assert job(world, log, PortalLogImport).preview().notes == []


def test_a_log_tells_which_failures_it_would_show(world):
    assert effects(world, LOG + "Payment,FAILED,A1,2026-05-31 09:00,-\n", PortalLogImport) == [
        "Deliveries that would be added: 1.",
        "Deliveries that would show as finally failed: 1.",
        "Exceptions that would open: 1.",
    ]
