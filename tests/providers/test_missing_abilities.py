"""An account that lacks an ability breaks nothing, and claims nothing that needs it."""

from datetime import timedelta
from threading import Event

import httpx
import pytest
from pydantic import ValidationError

from pages.frame.screens import SCREENS
from services.admin.alerts.watchdog import Watchdog
from services.admin.setup.doctor import examine
from services.admin.setup.progress import SetupStep, load_progress
from services.core.config import Settings
from services.core.serving import serve_in_thread
from services.domain.checkup import Grade
from services.domain.errors import InputError
from services.domain.objects import Ref
from services.domain.provenance import InquiryOutcome
from services.receiver.app import receiver_app
from services.state.coverage.blind_spots import all_blind_spots
from services.store.continuity.uptime import RECEIVER
from services.store.dirty import ORDER
from services.workflows.imports.events.importing import import_history
from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.statement.records import StatementImport
from services.workflows.imports.options import ImportOptions
from services.workflows.support.asking import guess
from services.workflows.support.trace import trace_of
from tests.pages.harness import open_page, text_of
from tests.providers.peers import CardsPeer, WalletPeer
from tests.world import FINANCE, START


@pytest.fixture
def wallet(world):
    """The only account. The shop has orders 1 and 2 paid, and a statement has only the first."""
    world.config["accounts"] = {}
    WalletPeer(world)
    orders = [world.order(id_, transaction_id=f"W{id_}") for id_ in "12"]
    world.import_orders(*orders, account="wallet")
    world.later(days=10)
    import_statement(world)


def import_statement(world, **options):
    rows = f"id,type,amount,time\nW1,payment,100.00,{START.isoformat()}"
    options = ImportOptions(currency="USD", **options)
    FileImport(world.desk, FINANCE, StatementImport, "wallet", rows, options).run()
    world.work()


def results(world):
    return {row["id"]: row["result"] for row in world.rows("orders")}


def test_only_a_complete_statement_shows_that_an_order_was_not_paid(world, wallet):
    world.reconcile()
    assert (results(world), world.open_cases()) == ({"1": "matched", "2": "unchecked"}, [])
    assert "no complete statement" in world.one("orders", id="2")["reason"]

    import_statement(world, complete_from=START, complete_to=START + timedelta(days=9))
    assert results(world) == {"1": "matched", "2": "mismatched"}
    assert world.open_cases() == ["recorded_not_paid"]


def test_a_stopped_receiver_is_no_incident_and_hides_nothing(world, wallet):
    assert (all_blind_spots(world.desk), world.rows("deliveries")) == ([], [])
    assert "Receiver down" not in text_of(open_page("recovery", world.desk))


def test_nothing_asks_for_a_receiver_or_a_notification(world, wallet):
    assert load_progress(world.desk).remaining == []
    sections = examine(world.desk.settings, world.folder / "x.toml", world.clock, world.desk.http)
    checks = {check.subject: check for _, some in sections for check in some}
    assert "Receiver" not in checks and "none is declared" in checks["Statements of wallet"].found
    assert all(check.grade in {Grade.OK, Grade.NOTE} for check in checks.values())
    watchdog = Watchdog(world.desk, RECEIVER)
    world.later(hours=1)
    assert not watchdog.turn(Event())
    for page in ("overview", "status", "deliveries"):
        text = text_of(open_page(page, world.desk))
        assert "Finally failed" not in text and "Stopped" not in text.replace("Worker Stopped", "")


def test_a_first_statement_is_a_set_up_step_beside_other_accounts(world):
    WalletPeer(world)
    assert load_progress(world.desk).remaining == [
        SetupStep.GET_NOTIFICATION,
        SetupStep.BRING_ORDERS,
        SetupStep.IMPORT_STATEMENT,
    ]


def test_nothing_is_claimed_beyond_the_complete_days(world, wallet):
    world.import_orders(world.order("3", "pending", created_at=START), account="wallet")
    for first, last in ((0, 2), (2, 5), (7, 8)):
        days = {"complete_from": START + timedelta(first), "complete_to": START + timedelta(last)}
        import_statement(world, **days)
    said = "complete for 2026-06-01 – 2026-06-06, 2026-06-08 – 2026-06-09. Other days may have"
    for page in ("overview", "reconciliation", "status"):
        assert said in text_of(open_page(page, world.desk))
    assert ":green[✓] Evidence due" not in text_of(open_page("overview", world.desk))
    assert "as far as complete statements reach" in world.one("orders", id="3")["reason"]

    unpaid = trace_of(world.desk, "wallet", Ref(ORDER, "3"))
    assert unpaid.do_not_charge_again and "do not pay again" in str(unpaid.reply)
    assert "import a statement" in str(unpaid.verdicts["money"].details[-1])
    paid = trace_of(world.desk, "wallet", Ref(ORDER, "1"))
    assert [str(verdict.answer) for verdict in paid.verdicts.values()] == [
        "Yes: 100.00 USD was paid",
        "None is due",
        "None is due",
        "Yes: it says paid",
    ]
    assert (paid.problems, paid.ages["arrival"].failure) == ([], None)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"payment_methods": []}, "payment_methods"),
        ({"payment_first": True}, "remove payment_first"),
    ],
)
def test_it_needs_its_payment_methods_and_takes_no_key_without_effect(keys, reason):
    account = {"provider": "statement", "payment_methods": ["paypal"]} | keys
    with pytest.raises(ValidationError, match=reason):
        Settings.model_validate({"accounts": {"wallet": account}})


def test_the_receiver_has_no_url_for_it(world, wallet):
    with serve_in_thread(receiver_app(world.desk)) as url:
        answer = httpx.post(f"{url}/webhooks/wallet", content=b"{}", trust_env=False)
    assert answer.status_code == 404


def test_what_needs_an_ability_says_that_it_is_missing(world, wallet):
    assert guess(world.desk, FINANCE, "wallet", "W9").outcome is InquiryOutcome.UNCHECKED
    with pytest.raises(InputError, match="wallet sends no notifications"):
        import_history(world.desk, FINANCE, "wallet", [], ImportOptions())
    with pytest.raises(InputError, match="Remove relay_url from account wallet"):
        world.reconfigure(accounts={"wallet": {"relay_url": "https://handler.test/relay"}})


def test_every_page_opens_and_none_uses_waffos_words(world, wallet):
    cards = CardsPeer(world)
    cards.send(cards.change("payment", "P3", "succeeded", order="3"))
    import_statement(world, complete_from=START, complete_to=START + timedelta(days=9))
    visits = [(screen.name, {}) for screen in SCREENS if not screen.demo_only]
    visits += [("trace", {"ref": ref}) for ref in ("1", "2", "P3", "unknown")]
    visits += [("exceptions", {"case": world.one("exceptions")["id"]})]
    visits += [("recovery", {"view": "resend"}), ("deliveries", {"account": "wallet"})]
    for page, params in visits:
        app = open_page(page, world.desk, **params)
        text = "\n".join([text_of(app), *(each.label for each in app.expander)])
        assert "Portal" not in text and "Waffo" not in text, (page, params)
