"""Accounts begin and cease to share orders, by the configuration and by imports."""

import json
from collections import Counter
from datetime import timedelta

import pytest
from pydantic import ValidationError
from typer.testing import CliRunner

from services.admin.maintenance.verifying import compare_with_rebuild
from services.cli import app
from services.domain.errors import InputError
from services.state.outbox.hold_queries import list_held
from services.state.projection import catch_up
from services.workflows.closing.bridge.model import Span
from services.workflows.closing.closing import close_period
from services.workflows.closing.report import make_report
from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.orders.records import OrdersImport
from services.workflows.imports.kinds.statement.records import StatementImport
from services.workflows.imports.options import ImportOptions
from services.workflows.imports.past import list_imports
from services.workflows.imports.withdrawing import effects_of, withdraw
from tests.admin.maintenance.restoring import restore, take_backup
from tests.state.outbox.shops import decide_on
from tests.state.reconciliation.stories import ALL_TIME
from tests.state.shared_orders.shops import (
    BOTH,
    WALLET,
    cases,
    import_for_both,
    import_wallet_statement,
    pay,
    results,
    sent,
    with_other_account,
)
from tests.world import FINANCE, START

FILE = "order_id,status,amount,currency,created_at\n1001,paid,100.00,USD,2026-06-01T00:00:00Z"


@pytest.fixture
def connected(new_world):
    methods = (
        {"payment_methods": ["waffo"]},
        {"payment_methods": ["konbini"], "actions": ["update_order"]},
    )
    return with_other_account(new_world(with_shop=True), *methods)


def place(world, id_, method, status="processing"):
    return world.woo.create_order(order_id=id_, payment_method=method, status=status)


def settle(world):
    world.later(hours=1)
    world.work()


def import_file(world, account="shop", *others, kind=OrdersImport):
    return FileImport(world.desk, FINANCE, kind, account, FILE, ImportOptions(shared_with=others))


def test_adding_and_removing_an_account_keeps_decisions_and_sends_nothing_again(connected):
    world = connected
    for id_, method in enumerate(["waffo", "konbini", "konbini", "waffo"], 1):
        place(world, id_, method)
    pay(world, world.waffo, "90.00", order_id="1")
    pay(world, world.other, order_id="2")
    pay(world, world.waffo, order_id="3")
    pay(world, world.other, order_id="3")
    pay(world, world.waffo, order_id="4", status="ORDER_CLOSE")
    settle(world)
    for kind in ("amount_mismatch", "double_payment", "recorded_not_paid"):
        decide_on(world, kind, "dismiss")
    decided, told = world.rows("exceptions"), sent(world)
    shared = [("1", "shop", "mismatched"), ("2", "other", "matched")]
    shared += [("3", "other", "mismatched"), ("4", "shop", "mismatched")]

    def remove_the_account():
        del world.config["accounts"]["other"]
        world.reconfigure()

    for change in (
        lambda: world.reconfigure(shops={"store": {"account": ["other", "shop"]}}),
        lambda: world.reconfigure(shops={"store": {"account": "shop"}}),
        remove_the_account,
    ):
        change()
        settle(world)
        assert results(world) == shared
        now = world.rows("exceptions")
        assert [(c["id"], c["state"], c["version"]) for c in now] == [
            (c["id"], "resolved", c["version"]) for c in decided
        ]
        assert sent(world) == told
    assert +Counter(world.reconcile()) == {"matched": 1, "mismatched": 3}
    assert compare_with_rebuild(world.desk) == []


def test_a_decided_case_waits_for_a_new_account_that_may_have_taken_the_order(world):
    attempt = pay(world, world.waffo, status="ORDER_CLOSE")
    world.later(hours=1)
    order = world.order("1001", created_at=attempt.created_at)
    world.import_orders(order)
    decide_on(world, "recorded_not_paid", "dismiss")
    world.import_orders(order, shared_with=["other"])
    assert results(world) == [("1001", "shop", "unchecked")]
    withdraw(world.desk, FINANCE, list_imports(world.desk)[0].id, "The wrong account")
    catch_up(world.desk)
    assert results(world) == [("1001", "shop", "mismatched")]
    assert cases(world) == [("shop", "recorded_not_paid", "resolved")]


@pytest.mark.parametrize("method", ["paypal", None])
def test_withdrawing_a_wallets_statement_clears_the_case_that_it_opened(new_world, method):
    world = with_other_account(new_world(), accounts=WALLET)
    order = world.order("1001", payment_method=method, paid_at=START)
    if not method:
        pay(world, world.waffo, status="ORDER_CLOSE")
    world.later(days=4)
    world.import_orders(order, shared_with=["wallet"])
    before = world.rows("orders")
    import_wallet_statement(world, ("W2", "1002"))
    assert world.open_cases() == ["recorded_not_paid"]

    withdraw(world.desk, FINANCE, list_imports(world.desk)[0].id, "The wrong file")
    catch_up(world.desk)
    assert (world.rows("orders"), world.open_cases()) == (before, [])

    import_wallet_statement(world, ("W3", "1003"))
    assert world.open_cases() == ["recorded_not_paid"]
    assert compare_with_rebuild(world.desk) == []


def test_a_closed_period_keeps_its_figures_when_an_account_joins(connected):
    world, span = connected, Span(START, START + timedelta(days=1))
    place(world, 1, "waffo")
    place(world, 2, "konbini")
    pay(world, world.waffo, order_id="1")
    pay(world, world.other, order_id="2")
    world.later(days=2)
    world.reconcile(start=span.start, end=span.end)
    close_period(world.desk, FINANCE, ["shop"], span, waiver="No statement")
    closed = make_report(world.desk, ["shop"], span).bridge.figures
    world.reconfigure(shops=BOTH)
    settle(world)
    assert results(world) == [("1", "shop", "matched"), ("2", "other", "matched")]
    assert make_report(world.desk, ["shop"], span).bridge.figures == closed


def test_the_command_takes_several_accounts(world, monkeypatch):
    def run(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    pay(world, world.other)
    world.write_config()
    (world.folder / "orders.csv").write_text(FILE)
    monkeypatch.chdir(world.folder)
    said = run("import", "orders", "orders.csv", "--account", "shop", "--account", "other")
    assert said.startswith("Rows imported into shop, other: 1.")
    (order,) = json.loads(run("list", "orders", "--json"))
    assert (order["account"], order["result"]) == ("other", "matched")
    (trace,) = json.loads(run("show", "1001", "--json"))
    assert [each["account"] for each in trace["objects"]] == ["other"]


def test_the_shop_is_read_once_for_all_its_accounts(new_world):
    def requests_to_the_shop(**overrides):
        world = with_other_account(new_world(with_shop=True), **overrides)
        handle, seen = world.woo.handle, []
        world.woo.handle = lambda request: seen.append(request) or handle(request)
        place(world, 1, "waffo")
        world.work()
        world.later(minutes=1)
        world.reconcile()
        return len(seen)

    assert requests_to_the_shop(shops=BOTH) == requests_to_the_shop() > 0


def test_the_shop_moves_to_the_account_that_stays(connected):
    world = connected
    world.reconfigure(shops=BOTH)
    place(world, 1, "waffo")
    pay(world, world.waffo, order_id="1")
    world.reconfigure(shops={"store": {"account": "other"}})
    place(world, 2, "konbini", "pending")
    payment = pay(world, world.other, order_id="2")
    settle(world)
    assert results(world) == [("1", "shop", "matched"), ("2", "other", "mismatched")]
    decide_on(world, "paid_not_recorded")
    assert world.woo.orders[2].transaction_id == payment.id
    assert world.open_cases() == []


def test_a_shop_that_was_connected_once_for_each_account_is_one_shop_afterwards(connected):
    world = connected
    world.reconfigure(shops={"copy": world.config["shops"]["store"] | {"account": "other"}})
    place(world, 1, "konbini")
    pay(world, world.other, order_id="1")
    settle(world)
    assert len(results(world)) == 2
    with pytest.raises(InputError, match="belong to different connected shops"):
        import_file(world, "shop", "other")
    del world.config["shops"]["copy"]
    world.reconfigure(shops=BOTH)
    settle(world)
    assert results(world) == [("1", "other", "matched")]


def test_an_account_that_was_added_by_mistake_parts_with_its_own_orders(connected):
    world = connected
    world.reconfigure(shops=BOTH)
    place(world, 1001, "waffo")
    pay(world, world.waffo)
    theirs = pay(world, world.other)
    settle(world)
    assert world.open_cases() == ["double_payment"]
    world.reconfigure(shops={"store": {"account": "shop"}})
    world.import_orders(world.order("1001"), account="other", complete=ALL_TIME)
    world.work()
    assert results(world) == [("1001", "other", "matched"), ("1001", "shop", "matched")]
    assert (world.open_cases(), list_held(world.desk)) == ([], [])
    assert sent(world)[1:] == [("payment.succeeded", theirs.id)]
    assert compare_with_rebuild(world.desk) == []


def test_an_import_for_two_accounts_is_previewed_and_can_be_withdrawn(world):
    pay(world, world.waffo)
    pay(world, world.other)
    world.later(hours=1)
    job = import_file(world, "shop", "other")
    preview = job.preview()
    assert list(map(str, preview.effects)) == [
        "These orders count for all of: shop, other.",
        "Orders that would be added: 1.",
        "Exceptions that would open: 1.",
    ]
    assert results(world) == []
    job.run()
    catch_up(world.desk)
    assert cases(world) == [("other", "double_payment", "open")]
    assert world.one("imports")["accounts"] == ["shop", "other"]
    (past,) = list_imports(world.desk)
    assert list(map(str, effects_of(world.desk, FINANCE, past))) == [
        "Accounts that would no longer share these orders: other.",
        "Orders that would no longer count: 1.",
        "Exceptions that would close: 1.",
    ]
    withdraw(world.desk, FINANCE, past.id, "They are two shops")
    import_file(world).run()
    catch_up(world.desk)
    assert (results(world), world.open_cases()) == ([("1001", "shop", "matched")], [])


def test_a_file_for_one_account_counts_for_all_unless_it_corrects_the_import_that_joined_them(
    world,
):
    import_file(world, "shop", "other").run()
    (note,) = import_file(world, "other").run().notes
    assert str(note) == "These orders count for all of: shop, other."
    again = import_file(world, "shop")
    assert str(again.preview().effects[0]).startswith("Accounts that would no longer share")
    assert again.run().notes == []


def test_an_account_that_has_left_the_configuration_cannot_have_taken_newer_orders(world):
    older = world.order("1", payment_request_id="R1")
    import_for_both(world, older)
    del world.config["accounts"]["other"]
    world.reconfigure()
    world.later(minutes=1)
    world.import_orders(older, world.order("2", payment_request_id="R2"))
    settle(world)
    assert results(world) == [("1", "shop", "unchecked"), ("2", "shop", "mismatched")]


def test_after_a_restore_no_payment_is_told_until_every_account_has_caught_up(connected):
    world = connected
    world.reconfigure(shops=BOTH)
    place(world, 1001, "waffo", "pending")
    pay(world, world.other, order_id="1002", status="PAY_IN_PROGRESS")
    backup = take_backup(world)
    world.later(hours=1)
    restore(world, backup)
    world.other.faults.add("503")
    payment, told = pay(world, world.waffo), len(sent(world))
    settle(world)
    assert ("payment.succeeded", payment.id) not in sent(world)
    world.other.faults.clear()
    for _ in range(3):
        settle(world)
    assert sent(world)[told:] == [("payment.succeeded", payment.id)]


def test_a_newer_complete_file_supersedes_one_that_names_another_account(world):
    world.import_orders(world.order("1", shop="eu"), account="other", shop="eu")
    world.later(hours=1)
    world.import_orders(world.order("2"), shared_with=["other"], shop="eu", complete=ALL_TIME)
    assert [row["id"] for row in world.rows("orders")] == ["2"]


def test_accounts_that_cannot_share_a_file_are_refused(world):
    with pytest.raises(InputError, match="There is no account 'cards'"):
        import_file(world, "shop", "cards")
    with pytest.raises(InputError, match="Only orders can be imported for several"):
        import_file(world, "shop", "other", kind=StatementImport)
    world.reconfigure(
        accounts={
            "trial": {"provider": "statement", "payment_methods": ["x"], "environment": "test"}
        }
    )
    with pytest.raises(InputError, match="only some are in production"):
        import_file(world, "shop", "trial")


@pytest.mark.parametrize(
    ("accounts", "error"),
    [(["shop", "cards"], "there is no account 'cards'"), ([], "at least 1 item")],
)
def test_a_shop_needs_accounts_that_exist(connected, accounts, error):
    with pytest.raises(ValidationError, match=error):
        connected.reconfigure(shops={"store": {"account": accounts}})


def test_a_test_account_cannot_pay_a_real_shops_orders(connected):
    with pytest.raises(ValidationError, match="all or none must be in production"):
        connected.reconfigure(accounts={"other": {"environment": "sandbox"}}, shops=BOTH)
