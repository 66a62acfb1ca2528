"""An account that lacks an ability breaks nothing, and claims nothing that needs it."""

from datetime import timedelta

import httpx
import pytest

from pages.frame.screens import SCREENS
from services.core.serving import serve_in_thread
from services.domain.errors import InputError
from services.domain.provenance import InquiryOutcome
from services.receiver.app import receiver_app
from services.state.coverage.blind_spots import all_blind_spots
from services.workflows.imports.events.importing import import_history
from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.statement.records import StatementImport
from services.workflows.imports.options import ImportOptions
from services.workflows.support.asking import guess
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
