from base64 import b64encode
from datetime import timedelta
from email.utils import format_datetime

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from services.admin.setup.doctor import examine
from services.admin.setup.key_files import own_keys
from services.core.config import Settings
from services.demo.sandbox.waffo.keys import KeyPair
from services.domain.checkup import Grade
from services.domain.clock import system_clock
from tests.faults.site import postgresql_only
from tests.world import merged, run_paydesk

OK, NOTE, FAILED, INVALID = Grade


def checks_of(world, *, skew=0, **overrides):
    """By section and subject. The stand-ins' clock is `skew` seconds from ours."""

    def route(request):
        response = world._route(request)
        theirs = world.clock() + timedelta(seconds=skew)
        response.headers["Date"] = format_datetime(theirs, usegmt=True)
        return response

    settings = Settings.model_validate(merged(world.config, overrides))
    settings.start_paths_at(world.folder)
    with httpx.Client(transport=httpx.MockTransport(route)) as client:
        sections = examine(settings, world.folder / "paydesk.toml", world.clock, client)
        return {f"{title}/{c.subject}": c for title, checks in sections for c in checks}


def failures(checks):
    return {name for name, check in checks.items() if check.grade in {FAILED, INVALID}}


def test_a_sound_installation_passes_and_nothing_is_sent_to_the_shops_endpoints(new_world):
    world = new_world(with_shop=True)
    checks = checks_of(world, accounts={"shop": {"relay_url": "https://handler.test/waffo"}})
    assert failures(checks) == set()
    for name in ("Account shop/API", "Account funds/API", "Shop store/API", "Account shop/Clock"):
        assert checks[name].grade is OK
    assert checks["Store and processes/Worker"].grade is NOTE
    assert checks["Account shop/notify_url"].grade is NOTE
    assert checks["Configuration/merchant.key"].fix.startswith("chmod 600")
    assert not world.handler.requests


@pytest.mark.parametrize(
    ("overrides", "name", "hint"),
    [
        ({"accounts": {"shop": {"api_key": "wrong"}}}, "Account shop/API", "api_key"),
        ({"accounts": {"funds": {"secrets": ["wrong"]}}}, "Account funds/API", "secret first"),
        ({"shops": {"store": {"consumer_secret": "wrong"}}}, "Shop store/API", "credentials"),
    ],
)
def test_wrong_credentials_fail_with_their_fix(new_world, overrides, name, hint):
    checks = checks_of(new_world(with_shop=True), **overrides)
    assert failures(checks) == {name}
    assert hint in checks[name].fix


def test_a_weak_key_that_the_provider_does_not_have_fails_twice(world):
    (world.folder / "merchant.key").write_text(
        KeyPair(rsa.generate_private_key(65537, 1024)).private_base64
    )
    checks = checks_of(world)
    assert failures(checks) == {"Account shop/merchant.key", "Account shop/API"}
    assert "--generate-key" in checks["Account shop/API"].fix


def test_the_merchants_own_key_is_not_taken_for_the_providers(world):
    (own,) = own_keys(world.desk.settings, world.folder)
    (world.folder / "waffo.pub").write_text(own.public_key())
    check = checks_of(world)["Account shop/waffo.pub"]
    assert check.grade is FAILED
    assert "your own" in check.found


def test_an_api_that_is_down_fails_and_leaves_the_clock_unchecked(world):
    world.sixmm.faults.add("down")
    checks = checks_of(world)
    assert failures(checks) == {"Account funds/API"}
    assert checks["Account funds/Clock"].grade is NOTE


@pytest.mark.parametrize(("skew", "said"), [(400, "400 s behind"), (-90, "90 s ahead")])
def test_a_wrong_clock_fails(world, skew, said):
    check = checks_of(world, skew=skew)["Account shop/Clock"]
    assert check.grade is FAILED
    assert said in check.found


@pytest.mark.parametrize(
    ("key", "url", "grade"),
    [
        ("notify_url", "https://pay.example.com/webhooks/shop?token=hush", OK),
        ("notify_url", "https://pay.example.com/webhooks/other", NOTE),
        ("notify_url", "https://abc.ngrok-free.app/webhooks/shop", NOTE),
        ("notify_url", "http://pay.example.com/webhooks/shop", FAILED),
        ("notify_url", "https://pay.example.com:8600/webhooks/shop", FAILED),
        ("notify_url", "https://10.0.0.5/webhooks/shop", FAILED),
        ("notify_url", "https://localhost/webhooks/shop", FAILED),
        ("notify_url", "https://店.example.com/webhooks/shop", FAILED),
        ("notify_url", "https://pay.example.com/" + "a" * 500, FAILED),
        ("relay_url", "http://u:hush@shop.example.com/waffo", FAILED),
        ("relay_url", "http://shop/waffo", NOTE),
        ("relay_url", "http://127.0.0.1:9000/waffo", OK),
    ],
)
def test_urls_are_judged_by_the_rules_and_shown_without_secrets(world, key, url, grade):
    check = checks_of(world, accounts={"shop": {key: url}})[f"Account shop/{key}"]
    assert check.grade is grade
    assert "hush" not in check.found


def test_relaying_to_the_notify_url_is_a_loop(world):
    urls = dict.fromkeys(("notify_url", "relay_url"), "https://pay.example.com/webhooks/shop")
    assert failures(checks_of(world, accounts={"shop": urls})) == {"Account shop/relay_url"}


def test_a_wrong_store_key_and_a_broken_account_do_not_hide_the_other_checks(world):
    (world.folder / "store.key").write_bytes(b64encode(bytes(32)))
    (world.folder / "waffo.pub").unlink()
    checks = checks_of(world)
    assert failures(checks) == {"Store and processes/Store", "Account shop/Keys"}
    assert checks["Store and processes/Store"].grade is INVALID
    assert checks["Account funds/API"].grade is OK


def test_doctor_sees_a_changed_account_but_binds_no_new_one(world):
    changed = checks_of(world, accounts={"funds": {"environment": "simulated"}})
    assert "new account name" in changed["Store and processes/Store"].found

    checks_of(world, accounts={"new": world.config["accounts"]["funds"] | {"agent_code": "TYPO"}})
    world.reconfigure(accounts={"new": world.config["accounts"]["funds"] | {"agent_code": "A2"}})
    assert world.desk.account("new").merchant == "A2"


@postgresql_only
def test_autovacuum_is_reported_as_the_server_has_it(world):
    with world.desk.db.read() as connection:
        setting = connection.exec_driver_sql("SHOW autovacuum").scalar()
    (check,) = (c for c in checks_of(world).values() if c.subject == "Autovacuum")
    assert check.grade is {"on": OK, "off": NOTE}[setting]


def test_parts_that_ran_and_stopped_fail(world):
    world.work()
    assert failures(checks_of(world)) == set()
    world.later(minutes=5)
    stopped = {"Store and processes/Receiver", "Store and processes/Worker"}
    assert failures(checks_of(world)) == stopped


def test_pending_orders_need_a_payment_reference(world):
    def check():
        return checks_of(world)["Store and processes/Pending orders of shop"]

    world.import_orders(
        world.order("1", "pending"), world.order("2", "on-hold", payment_method="bacs")
    )
    assert (check().grade, check().found[:6]) == (FAILED, "1 of 1")
    world.import_orders(world.order("3", "pending", payment_request_id="r3"))
    assert (check().grade, check().found[:6]) == (NOTE, "1 of 2")
    world.later(seconds=1)
    world.import_orders(world.order("1", "pending", payment_request_id="r1"))
    assert check().grade is OK


def test_the_command_exits_by_the_worst_finding(new_world):
    world = new_world(now=system_clock())
    with world.waffo.serve() as api_url:

        def doctor(*options, **shop):
            shop = world.config["accounts"]["shop"] | {"api_url": api_url} | shop
            whole, world.config = world.config, world.config | {"accounts": {"shop": shop}}
            world.write_config()
            world.config = whole
            return run_paydesk(world.folder, "doctor", *options)

        sound = doctor()
        assert sound.returncode == 0, sound.stdout
        assert "Within a minute of Waffo's" in sound.stdout
        wrong = doctor(api_key="hush")
        assert (wrong.returncode, "hush" in wrong.stdout) == (1, False)
        invalid = doctor(api_kee="x")
        assert (invalid.returncode, "api_kee: unknown key" in invalid.stdout) == (2, True)
        assert doctor("--alive", "worker").returncode == 1


@pytest.mark.parametrize(
    ("configured", "grade", "ours", "others"),
    [
        ([], NOTE, "waffo (2), komoju (1)", "stripe (1)"),
        (["Waffo"], OK, "waffo (2)", "stripe (1), komoju (1)"),
        (["wafo"], FAILED, "none", "waffo (2), stripe (1), komoju (1)"),
    ],
)
def test_the_shops_payment_methods_are_named_as_ours_or_anothers(
    new_world, configured, grade, ours, others
):
    world = new_world(with_shop=True)
    for method in ("komoju", "stripe", "waffo", "waffo", ""):
        world.woo.create_order(payment_method=method)
    checks = checks_of(world, accounts={"shop": {"payment_methods": configured}})
    check = checks["Shop store/Payment methods"]
    assert check.grade is grade
    assert f"this account's: {ours}." in check.found
    assert f"(other_method), so nothing checks them: {others}." in check.found


def test_without_a_connected_shop_the_methods_come_from_imported_orders(world):
    assert "not checked" in checks_of(world)["Account shop/Payment methods"].found
    world.import_orders(world.order("1", payment_method="PayPal"))
    check = checks_of(world)["Account shop/Payment methods"]
    assert "nothing checks them: PayPal (1)." in check.found
    assert "accounts.shop.payment_methods" in check.fix
