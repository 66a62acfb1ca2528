"""`init` and `doctor` for a Stripe account."""

import inspect
import tomllib

import pytest
from stripe.params import _webhook_endpoint_create_params as endpoint_params

from services.admin.setup.progress import SetupStep, load_progress
from services.demo.sandbox.stripe.keys import READ_ALL
from services.domain.checkup import Grade
from services.providers.stripe.checkup import EVENT_TYPES
from tests.admin.setup.terminal import converse
from tests.admin.setup.test_doctor import checks_of, failures
from tests.world import run_paydesk

OK, NOTE, FAILED, _ = Grade
NEEDED = [type_ for types in EVENT_TYPES.values() for type_ in types]


@pytest.fixture
def world(new_world):
    world = new_world(with_stripe=True)
    world.stripe.key.value = "rk_live_fictionalQZ7X"
    cards = world.config["accounts"]["cards"] | {"api_key": world.stripe.api_key}
    world.config["accounts"] = {"cards": cards}
    world.stripe.key.permissions = set(READ_ALL) - {"accounts_kyc_basic_read", "customer_read"}
    world.stripe.create_payment(notify=False)
    return world


def checks(world, **cards):
    found = checks_of(world, accounts={"cards": cards})
    assert world.stripe.api_key[-4:] not in str(found)
    prefix = "Account cards/"
    return {name.removeprefix(prefix): c for name, c in found.items() if name.startswith(prefix)}


def test_a_read_only_key_without_an_endpoint_is_enough(world):
    world.stripe.notify_url = None
    found = checks(world, secrets=[])
    assert failures(found) == set()
    assert [found[name].grade for name in ("merchant_id", "Permissions", "Endpoint")] == [OK] * 3
    assert "notify_url" not in found
    world.reconfigure(accounts={"cards": {"secrets": []}})
    assert load_progress(world.desk).remaining == [SetupStep.BRING_ORDERS]


@pytest.mark.parametrize(
    ("permission", "name", "grade"),
    [
        ("payment_intent_read", "Payment Intents", FAILED),
        ("charge_read", "Charges and Refunds", FAILED),
        ("dispute_read", "Disputes", FAILED),
        ("event_read", "Events", FAILED),
        ("balance_read", "Balance", FAILED),
        ("balance_transaction_source_read", "Balance Transaction Source", FAILED),
        ("payout_read", "Payouts", FAILED),
        ("invoice_read", "Invoices", NOTE),
        ("subscription_read", "Subscriptions", NOTE),
        ("webhook_read", "Webhook Endpoints", NOTE),
    ],
)
def test_each_missing_permission_is_named_alone(world, permission, name, grade):
    world.stripe.key.permissions.remove(permission)
    found = checks(world)
    assert {n: c.grade for n, c in found.items() if "lacks it" in c.found} == {
        f"Permission {name}": grade
    }
    assert f"set {name} ({permission}) to Read" in found[f"Permission {name}"].fix
    assert found["Endpoint"].found.startswith("Not checked") == (permission == "webhook_read")


def test_an_endpoint_that_is_disabled_missing_or_short_of_events_fails(world):
    stripe = world.stripe
    stripe.endpoint.enabled_events = NEEDED
    assert failures(checks(world)) == set()
    assert "all of it is refused" in checks(world, secrets=[])["Endpoint"].found

    stripe.endpoint.enabled_events = [type_ for type_ in NEEDED if type_ != "refund.failed"]
    assert checks(world)["Event types"].found == "The endpoint lacks refund.failed."
    assert checks(world, notified=["payment"])["Event types"].grade is OK

    stripe.disable_endpoint()
    assert "is disabled" in checks(world)["Endpoint"].found

    stripe.notify_url = None
    assert checks(world)["Endpoint"].grade is FAILED
    stripe.add_endpoint("https://user:hush@shop.example/stripe?token=hush")
    assert checks(world)["Endpoint"].found.startswith("Not checked")
    found = checks(world, notify_url="https://shop.example/stripe")
    assert found["Endpoint"].grade is OK
    assert "hush" not in str(found)


def test_every_needed_event_type_exists_in_the_sdk():
    text = inspect.getsource(endpoint_params)
    assert [type_ for type_ in NEEDED if f'"{type_}"' not in text] == []


def test_what_an_outage_or_a_bad_key_hides_is_not_passed(world):
    world.stripe.faults.add("500", only="disputes")
    found = checks(world)
    assert found["Permissions"].found.startswith("Not checked from Disputes on")
    assert "Endpoint" not in found

    world.stripe.faults.clear()
    assert world.stripe.merchant_id in checks(world, merchant_id="acct_other")["API"].found
    world.stripe.key.expired = True
    found = checks(world)
    assert (failures(found), found["Access"].grade) == ({"API"}, NOTE)


def test_only_a_secret_key_is_known_to_allow_too_much(world):
    assert "api_key" not in checks(world)
    found = checks(world, actions=["cancel_subscription"])
    assert found["cancel_subscription"].found.startswith("Not checked")
    world.stripe.key.value = "sk_live_fictionalWY8K"
    assert checks(world, api_key=world.stripe.api_key)["api_key"].grade is NOTE


def test_init_needs_only_the_key_and_refuses_another_accounts_before_binding_the_name(world):
    stripe, folder = world.stripe, world.folder / "new"
    folder.mkdir()
    dialogue = [
        ("Time zone", ""),
        ("Provider", "stripe"),
        ("Account name", ""),
        ("restricted key that", "pk_live_hush"),
        ("must be a restricted key", "rk_live_hush"),
        ("does not accept", f" {stripe.api_key} "),
        ("signing secret", ""),
        ("paydesk serve", None),
    ]
    with stripe.serve() as url:
        screen = converse(folder, dialogue, "init", "--api-url", url)
        path = folder / "paydesk.toml"
        written = path.read_text()
        assert tomllib.loads(written)["accounts"]["cards"] == {
            "provider": "stripe",
            "api_key": stripe.api_key,
            "environment": "production",
            "merchant_id": stripe.merchant_id,
            "api_url": url,
        }
        assert '# account = "cards"' in written
        assert "needs no public URL" in screen
        assert "hush" not in screen
        assert stripe.api_key not in screen

        path.write_text(written.replace(f'"{stripe.merchant_id}"', '"acct_other"'))
        refused = run_paydesk(folder, "init")
        assert refused.returncode == 2
        assert f"It is acct_other, but the key is for {stripe.merchant_id}" in refused.stderr
        path.write_text(written)
        assert run_paydesk(folder, "init").returncode == 0
