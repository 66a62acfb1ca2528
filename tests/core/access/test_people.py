from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from pydantic import ValidationError

from services.core.access.audit import AuditFilter, list_entries, record
from services.core.access.network import check_listening_address
from services.core.access.people import actor_named, names_with_role, set_role
from services.core.access.sign_ins import claimed_name, named_by_claims, named_by_proxy, sign_out
from services.core.config import config_path
from services.core.config.dashboard import DashboardSettings
from services.core.exports import record_export
from services.domain.actors import Actor, Forbidden, Proof, Role
from services.domain.clock import ManualClock
from services.domain.errors import InputError
from tests.core.access.stores import configured_desk, tamper
from tests.pages.harness import open_page, text_of
from tests.pages.server.test_gate import ALONE, OIDC, TEAM
from tests.world import START

PROXY = {"user_header": "X-User", "addresses": ["127.0.0.1"]}
CONFIG = """
[dashboard]
url = "https://desk.example.com"
proxy = {user_header = "X-User", addresses = ["127.0.0.1"]}
[dashboard.users]
Ann = "admin"
Kim = "finance"
"""


@pytest.fixture
def desk(tmp_path, migrated_store_url, monkeypatch):
    with configured_desk(tmp_path, CONFIG, migrated_store_url) as opened:
        monkeypatch.setenv("PAYDESK_CONFIG", str(tmp_path / "paydesk.toml"))
        yield opened


def edit_configuration(old, new):
    config_path().write_text(config_path().read_text().replace(old, new))


def role_of(desk, name):
    try:
        return named_by_proxy(desk, name).role
    except Forbidden:
        return None


def test_a_person_has_one_name_in_any_letter_case(desk):
    set_role(desk, named_by_proxy(desk, "ann"), " kIM ", Role.VIEWER, seen=Role.FINANCE)
    assert actor_named(desk, "KIM") == Actor("Kim", Role.VIEWER, Proof.SIGNED_IN)


@pytest.mark.parametrize("name", ["", "lee", "\u212aim", "Kim\x00"])
def test_someone_not_listed_has_no_role(desk, name):
    with pytest.raises(Forbidden, match="has no role"):
        actor_named(desk, name)


def test_someone_whose_page_is_open_is_checked_at_each_act(desk):
    ann, kim = named_by_proxy(desk, "ann"), named_by_proxy(desk, "kim")
    set_role(desk, ann, "kim", Role.VIEWER, seen=Role.FINANCE)
    with pytest.raises(Forbidden, match="you have viewer"):
        list_entries(desk, kim, AuditFilter())
    edit_configuration('Kim = "finance"', "")
    with pytest.raises(Forbidden, match="has no role"):
        record_export(desk, kim, "orders.csv")


def test_the_later_change_wins_and_an_overruled_one_never_returns(desk):
    ann = named_by_proxy(desk, "ann")
    set_role(desk, ann, "kim", Role.ADMIN, seen=Role.FINANCE)
    set_role(desk, ann, "lee", Role.SUPPORT, seen=None)
    assert (role_of(desk, "kim"), role_of(desk, "lee")) == ("admin", "support")
    edit_configuration('Kim = "finance"', 'Kim = "viewer"')
    assert (role_of(desk, "kim"), role_of(desk, "lee")) == ("viewer", "support")
    edit_configuration('Kim = "viewer"', 'Kim = "finance"')
    assert role_of(desk, "kim") == "finance"
    set_role(desk, ann, "kim", None, seen=Role.FINANCE)
    assert role_of(desk, "kim") is None
    entries = list_entries(desk, ann, AuditFilter(action="role", text="kim"))
    assert [(e.by, e.details["was"], e.details["now"]) for e in reversed(entries)] == [
        ("Ann", "finance", "admin"),
        ("paydesk", "admin", "viewer"),
        ("Ann", "finance", "-"),
    ]


def test_a_broken_configuration_keeps_the_last_list_and_says_so(desk):
    edit_configuration('"finance"', '"finanse"')
    assert role_of(desk, "kim") == "finance"
    assert "dashboard.users.Kim" in text_of(open_page("people", desk, actor_named(desk, "ann")))


def test_the_last_admin_stays(desk):
    ann = actor_named(desk, "ann")
    with pytest.raises(InputError, match="your own role"):
        set_role(desk, ann, "ANN", None, seen=Role.ADMIN)
    set_role(desk, ann, "kim", Role.ADMIN, seen=Role.FINANCE)
    kim = actor_named(desk, "kim")
    with ThreadPoolExecutor() as pool:
        for one, other in ((ann, kim), (kim, ann)):
            pool.submit(set_role, desk, one, other.name, None, seen=Role.ADMIN)
    assert len(names_with_role(desk, Role.ADMIN)) == 1


def test_only_an_admin_changes_roles_and_only_from_what_they_saw(desk):
    with pytest.raises(Forbidden, match="admin role"):
        set_role(desk, actor_named(desk, "kim"), "lee", Role.VIEWER, seen=None)
    app = open_page("people", desk, actor_named(desk, "ann"))
    assert app.selectbox(key="changed_person").options == ["Kim"]
    app.text_input(key="new_person").set_value("KIM")
    next(button for button in app.button if button.label == "Add").click().run()
    assert "The role of KIM is finance now" in text_of(app)
    assert app.text_input(key="new_person").value == "KIM"


def test_a_role_written_into_the_database_does_not_count(desk):
    ann = actor_named(desk, "ann")
    set_role(desk, ann, "lee", Role.VIEWER, seen=None)
    tamper(desk, "UPDATE granted_roles SET role = 'admin'")
    assert role_of(desk, "lee") is None
    set_role(desk, ann, "lee", Role.VIEWER, seen=None)
    assert role_of(desk, "lee") == "viewer"


def test_signing_out_ends_each_earlier_sign_in_and_time_ends_the_rest(desk):
    desk = replace(desk, clock=ManualClock(START))
    oidc = OIDC.oidc.model_copy(update={"user_claim": "sub"})
    first, second, third = ({"sub": "kim", "iat": START.timestamp(), "nonce": n} for n in "abc")
    other_tab = named_by_claims(desk, oidc, first)
    sign_out(desk, oidc, second)
    for use in (
        lambda: other_tab.require(Role.VIEWER),
        lambda: named_by_claims(desk, oidc, second),
    ):
        with pytest.raises(Forbidden, match="signed out"):
            use()
    again = named_by_claims(desk, oidc, third)
    sign_out(desk, oidc, first)
    again.require(Role.FINANCE)
    later = replace(desk, clock=ManualClock(START + timedelta(hours=12)))
    with pytest.raises(Forbidden, match="expired"):
        named_by_claims(later, oidc, third)


def test_nothing_is_audited_without_a_name(desk):
    nameless = Actor(" ", Role.ADMIN, Proof.SELF_DECLARED)
    with pytest.raises(InputError, match="your name"), desk.db.write() as connection:
        record(desk, connection, nameless, "export", "orders.csv")


@pytest.mark.parametrize("verified", [False, "false", None])
def test_an_unverified_address_is_refused(verified):
    with pytest.raises(Forbidden, match="not verified"):
        claimed_name(OIDC.oidc, {"email": "kim@example.com", "email_verified": verified})


def test_listening_beyond_loopback_needs_sign_in():
    check_listening_address(OIDC, "0.0.0.0")
    with pytest.raises(InputError, match="loopback only"):
        check_listening_address(ALONE, "0.0.0.0")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"host": "0.0.0.0"}, "beyond loopback"),
        (TEAM, "to sign in with"),
        ({"proxy": PROXY, "users": TEAM["users"]}, "needs url"),
        ({"proxy": PROXY, "url": TEAM["url"]}, "not listed gets nothing"),
        ({**TEAM, "proxy": PROXY | {"addresses": ["0.0.0.0/0"]}}, "must name the proxy"),
        ({**TEAM, "proxy": PROXY, "users": {"a": "admin", "A": "viewer"}}, "twice"),
    ],
)
def test_unsafe_or_half_made_sign_in_stops_with_its_cause(values, cause):
    with pytest.raises(ValidationError, match=cause):
        DashboardSettings(**values)
