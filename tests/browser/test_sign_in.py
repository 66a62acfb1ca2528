from types import SimpleNamespace

import httpx
import pytest
from oidc_provider_mock import User, run_server_in_thread
from playwright.sync_api import expect

from pages.navigation import SCREENS
from services.access.trail import AuditFilter, list_entries
from tests.access.stores import AUDITOR, add_entries, configured_desk
from tests.browser.harness import free_port, running_dashboard, visit, wait_until_idle

SECRET = "orders-of-june.csv"
VERIFIED = {"finance": True, "viewer": True, "stranger": True, "unverified": False}
CONFIG = """
[dashboard]
url = "http://127.0.0.1:{port}"
[dashboard.users]
"finance@example.com" = "finance"
"viewer@example.com" = "viewer"
"unverified@example.com" = "admin"
"""
OIDC = """
[dashboard.oidc]
issuer = "http://127.0.0.1:{port}"
client_id = "paydesk"
client_secret = "fictional"
cookie_secret = "a fictional secret that is long enough"
"""
PROXY = '[dashboard.proxy]\nuser_header = "X-User"\naddresses = ["127.0.0.1"]'


@pytest.fixture(scope="module")
def team(browser, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("team"), free_port()
    users = [
        User(sub=name, claims={"email": f"{name}@example.com", "email_verified": verified})
        for name, verified in VERIFIED.items()
    ]
    with run_server_in_thread(user_claims=users) as issuer:
        config = CONFIG.format(port=port) + OIDC.format(port=issuer.server_port)
        with configured_desk(folder, config) as desk, running_dashboard(folder, port=port) as url:
            add_entries(desk, SECRET)
            yield SimpleNamespace(url=url, desk=desk)


def sign_in(page, url, name):
    # The mock's own form asks for a style sheet from the internet.
    page.route(lambda address: "//127.0.0.1:" not in address, lambda route: route.abort())
    visit(page, url)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name=name, exact=True).click()
    wait_until_idle(page)


def test_no_page_opens_without_sign_in(team, page):
    for screen in SCREENS:
        page.goto(f"{team.url}/{screen.name}?entry=1")
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
        expect(page.get_by_role("heading")).to_have_text(["paydesk"])
        assert SECRET not in page.content()


def test_sign_in_ends_on_the_linked_page(team, page):
    sign_in(page, f"{team.url}/audit?entry=1", "finance")
    expect(page.get_by_test_id("stTable")).to_contain_text(SECRET)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("(finance)")


def test_a_download_is_recorded_and_needs_sign_in(team, page):
    sign_in(page, f"{team.url}/audit", "finance")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").last.click()
    assert SECRET in download.value.path().read_text()
    assert httpx.get(download.value.url, trust_env=False).status_code == 403
    [entry] = list_entries(team.desk, AUDITOR, AuditFilter(action="export"))
    assert (entry.by, entry.subject) == ("finance@example.com", "audit.csv")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("stranger", "has no role"),
        ("unverified", "has not verified"),
        ("viewer", "needs the finance role"),
    ],
)
def test_someone_without_the_role_gets_nothing(team, page, name, cause):
    sign_in(page, f"{team.url}/audit?entry=1", name)
    expect(page.get_by_test_id("stAlert").last).to_contain_text(cause)
    assert SECRET not in page.content()


def test_a_proxy_names_the_person(new_page, start_dashboard, tmp_path):
    port = free_port()
    with configured_desk(tmp_path, CONFIG.format(port=port) + PROXY):
        url = start_dashboard(port=port)
    assert httpx.get(url, trust_env=False).status_code == 403
    headers = {"X-User": "finance@example.com", "X-Forwarded-For": "192.0.2.7"}
    page = new_page(extra_http_headers=headers)
    visit(page, f"{url}/audit")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("(finance)")
