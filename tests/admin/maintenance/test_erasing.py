"""Bodies can go while the money stays."""

import os
import pty
from datetime import timedelta
from threading import Event

import pytest
from sqlalchemy import select

from services.admin.maintenance.erasing import erase_older_than, erase_order
from services.admin.maintenance.verifying import compare_with_rebuild
from services.core.access.integrity import verify_chain
from services.domain.actors import SYSTEM, Forbidden
from services.domain.errors import InputError
from services.store.facts.bodies import Body
from services.store.facts.erasures import erased_before
from services.store.tables.audit import audit_entries
from services.store.tables.facts import bodies
from services.store.tables.quarantine import refusals
from services.workflows.checks.checker import Checker
from services.workflows.checks.runs import request_check
from tests.admin.alerts.test_alerts import serving_chat, texts
from tests.admin.maintenance.first_format import first_format
from tests.admin.maintenance.restoring import restore, take_backup
from tests.pages.harness import open_page, text_of
from tests.state.outbox.shops import waffo_success
from tests.world import FINANCE, START, run_paydesk

chat = pytest.fixture(serving_chat, name="chat")


def kept_text(world):
    with world.desk.db.read() as connection:
        rows = [
            *connection.execute(select(bodies.c.sealed, bodies.c.id)),
            *connection.execute(select(refusals.c.sealed, refusals.c.digest)),
        ]
    return b" ".join(Body.open(world.desk.keyring, *row).content for row in rows).decode()


def buy(world, customer):
    payment = world.waffo.create_payment(order_id=customer, user=f"{customer}@example.com")
    world.inbox.receive("shop", {}, world.courier.about(payment.id)[0].body)
    world.waffo.create_refund(payment, "1.00")
    world.import_orders(world.order(customer, refunded="1.00"))
    world.reconcile()


@pytest.mark.parametrize(
    "erase",
    [
        lambda desk: erase_order(desk, SYSTEM, "shop", "early"),
        lambda desk: erase_older_than(desk, SYSTEM, 30),
    ],
    ids=["one order", "by age"],
)
def test_the_chosen_bodies_go_and_money_state_and_audit_chain_stay(world, erase):
    buy(world, "early")
    world.later(hours=2)
    world.work()
    world.later(days=40)
    buy(world, "late")
    money = [world.rows(what) for what in ("payments", "refunds", "orders")]
    assert "early@example.com" in kept_text(world)

    assert erase(world.desk).spared == 0
    assert "early@example.com" not in kept_text(world)
    assert "late@example.com" in kept_text(world)
    assert [world.rows(what) for what in ("payments", "refunds", "orders")] == money
    assert verify_chain(world.desk).problem is None
    assert compare_with_rebuild(world.desk) == []


def test_a_body_that_the_shop_has_yet_to_get_is_spared(new_world):
    world = new_world(accounts={"shop": {"relay_url": "https://handler.test/waffo"}})
    world.handler.faults.add("down")
    world.work()
    world.later(seconds=1)
    world.waffo.create_payment(order_id="1001", user="buyer@example.com")
    world.work()
    assert erase_order(world.desk, SYSTEM, "shop", "1001").spared == 1
    assert "buyer@example.com" in kept_text(world)


def test_it_takes_an_admin_and_a_known_order(world):
    with pytest.raises(Forbidden):
        erase_older_than(world.desk, FINANCE, 30)
    with pytest.raises(InputError, match="no order '404'"):
        erase_order(world.desk, SYSTEM, "shop", "404")


def test_an_order_takes_its_subscription_with_renewals_refunds_and_plan_changes(world):
    first = world.waffo.create_subscription(order_id="1001", user="buyer@example.com")
    world.waffo.create_subscription(order_id="1002", user="other@example.com")
    world.later(days=30)
    world.waffo.create_refund(world.waffo.renew(first), "1.00")
    world.waffo.renew(world.waffo.change_plan(first, "20.00").new)
    world.work()

    assert erase_order(world.desk, SYSTEM, "shop", "1001").other_orders == ()
    assert "buyer@example.com" not in kept_text(world)
    assert first.request_id not in kept_text(world)
    assert "other@example.com" in kept_text(world)
    assert compare_with_rebuild(world.desk) == []


def test_another_order_of_the_subscription_is_kept_and_named(world):
    subscription = world.waffo.create_subscription(order_id="1001", user="buyer@example.com")
    world.later(days=30)
    renewal = world.waffo.renew(subscription)
    world.work()
    world.import_orders(world.order(renewal.order_id, amount="10.00"))
    world.write_config()

    done = run_paydesk(world.folder, "erase", "--order", "1001", "--account", "shop")
    assert (done.returncode, renewal.order_id in done.stdout) == (0, True)
    assert "subscriptionStatus" not in kept_text(world)
    assert renewal.id in kept_text(world)
    assert erase_order(world.desk, SYSTEM, "shop", renewal.order_id).other_orders == ()
    assert "buyer@example.com" not in kept_text(world)


@pytest.mark.parametrize(
    ("scope", "answer", "status"),
    [("--older-than 1", b"n\n", 2), ("--order 1001 --account shop", b"y\n", 0)],
)
def test_at_a_terminal_it_shows_its_effect_and_asks(world, scope, answer, status):
    world.waffo.create_payment(order_id="1001", user="buyer@example.com")
    world.derive()
    world.write_config()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)

    done = run_paydesk(world.folder, "erase", *scope.split(), stdin=terminal)
    os.close(keyboard)
    os.close(terminal)

    assert "Stored bodies that this covers: 1." in done.stdout
    assert done.returncode == status
    assert ("buyer@example.com" in kept_text(world)) == bool(status)


def test_a_transfer_takes_the_reversals_that_may_be_its_own(world):
    ours, larger, theirs = (
        world.sixmm.create_transfer(amount, user=user)
        for amount, user in [("5", "buyer"), ("7", "buyer"), ("5", "other")]
    )
    reversals = [world.sixmm.reverse(transfer).order_no for transfer in (ours, larger, theirs)]
    world.work()

    erase_order(world.desk, SYSTEM, "funds", ours.order_no)
    assert [number in kept_text(world) for number in reversals] == [False, True, True]
    erase_order(world.desk, SYSTEM, "funds", reversals[1])
    assert [number in kept_text(world) for number in reversals] == [False, False, True]


def test_no_check_stores_an_erased_orders_data_again(world):
    buy(world, "early")
    buy(world, "late")
    erase_order(world.desk, SYSTEM, "shop", "early")
    world.later(days=1)
    request_check(world.desk, FINANCE)
    # As `reconcile` does it, with no worker to erase afterwards.
    Checker(world.desk, world.desk.account("shop")).turn(Event())
    world.derive()
    assert "early@example.com" not in kept_text(world)
    assert "late@example.com" in kept_text(world)
    assert [row["result"] for row in world.rows("orders")] == ["matched"] * 2


def test_no_check_stores_again_what_was_erased_by_age(world):
    buy(world, "early")
    world.later(days=40)
    erase_older_than(world.desk, SYSTEM, 30)
    buy(world, "late")
    asked = len(world.waffo.requests)
    world.reconcile(start=START - timedelta(days=1), end=START + timedelta(days=1))
    assert len(world.waffo.requests) > asked
    assert "early@example.com" not in kept_text(world)
    assert "late@example.com" in kept_text(world)


def test_later_news_is_relayed_and_counted_and_then_erased(new_world):
    world = new_world(accounts={"shop": {"relay_url": "https://handler.test/waffo"}})
    world.work()
    world.later(seconds=1)
    first = world.waffo.create_subscription(order_id="1001", user="buyer@example.com")
    world.handler.answer = waffo_success(world)
    world.work()
    assert erase_order(world.desk, SYSTEM, "shop", "1001").spared == 0

    world.later(days=30)
    world.handler.faults.add("down")
    renewal = world.waffo.renew(first)
    refund = world.waffo.create_refund(renewal, "1.00")
    second = world.waffo.change_plan(first, "20.00").new
    last = world.waffo.renew(second)
    world.inbox.receive("shop", {}, world.courier.about(renewal.id)[0].body)
    world.work()
    assert "buyer@example.com" in kept_text(world)

    world.handler.faults.clear()
    for _ in range(3):
        world.later(minutes=10)
        world.work()
    relayed = b" ".join(request.content for request in world.handler.received).decode()
    assert all(each.id in relayed for each in (renewal, refund, last))
    assert kept_text(world) == ""
    assert world.one("refunds", id=refund.id)["amount"] == "1.00"
    assert world.one("payments", id=last.id)["amount"] == "20.00"
    assert compare_with_rebuild(world.desk) == []


def test_the_erasures_of_the_first_format_last_too(world, new_store_url):
    entry = {"at": START, "by": "admin", "proof": "os_user", "action": "erase", "seal": ""}
    with first_format(world, new_store_url()) as old, old.write() as connection:
        for number, subject in enumerate(["shop early bird", "older than 30 days"], 1):
            connection.execute(
                audit_entries.insert().values(number=number, subject=subject, **entry)
            )
    for customer in ("early bird", "late"):
        world.waffo.create_payment(order_id=customer, user=customer)
    world.work()
    assert ("early bird" in kept_text(world), "late" in kept_text(world)) == (False, True)
    with world.desk.db.read() as connection:
        assert erased_before(connection) == START - timedelta(days=30)


@pytest.mark.parametrize(
    "erase",
    [
        lambda desk: erase_order(desk, SYSTEM, "shop", "early"),
        lambda desk: erase_older_than(desk, SYSTEM, 30),
    ],
    ids=["one order", "by age"],
)
def test_a_restore_says_that_it_undid_an_erasure_and_sqlite_repeats_it(new_world, chat, erase):
    world = new_world(alerts={"urls": [chat.apprise_url]})
    buy(world, "early")
    world.later(days=40)
    buy(world, "late")
    backup = take_backup(world)
    erase(world.desk)
    restore(world, backup)
    assert "early@example.com" in kept_text(world)
    world.later(minutes=1)
    world.work()
    world.later(minutes=1)
    world.work()

    is_repeated = world.desk.db.is_sqlite
    assert ("early@example.com" in kept_text(world)) != is_repeated
    assert "late@example.com" in kept_text(world)
    assert verify_chain(world.desk).problem is None
    notice = "The worker repeats those" if is_repeated else "paydesk has no record of those"
    assert notice in text_of(open_page("status", world.desk))
    assert " ".join(texts(chat)).count(notice) == 1
