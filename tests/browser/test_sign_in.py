import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from pages.frame.screens import SCREENS
from services.core.access.audit import AuditFilter, list_entries
from services.core.access.people import names_with_role
from tests.browser.harness import free_port, running_dashboard, visit, wait_until_idle
from tests.core.access.stores import AUDITOR, add_entries, configured_desk
from tests.processes import answers, eventually

# `make` installs it there, in an environment of its own.
OIDC_PROVIDER = Path(sys.prefix, "oidc-provider/bin/oidc-provider-mock")
SECRET = "orders-of-june.csv"
NAMES = ("admin", "finance", "leaver", "viewer", "stranger", "unverified")
CONFIG = """
[dashboard]
url = "http://127.0.0.1:{port}"
[dashboard.users]
"admin@example.com" = "admin"
"finance@example.com" = "finance"
"leaver@example.com" = "finance"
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
def issuer_port():
    port = free_port()
    command = [OIDC_PROVIDER, "--host=127.0.0.1", f"--port={port}"]
    for name in NAMES:
        user = {"sub": name, "email": f"{name}@example.com", "email_verified": name != "unverified"}
        command.append(f"--user-claims={json.dumps(user)}")
    with subprocess.Popen(command) as provider:
        try:
            eventually(lambda: answers(f"http://127.0.0.1:{port}/.well-known/openid-configuration"))
            yield port
        finally:
            provider.kill()


@pytest.fixture(scope="module")
def team(browser, issuer_port, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("team"), free_port()
    config = CONFIG.format(port=port) + OIDC.format(port=issuer_port)
    with configured_desk(folder, config) as desk, running_dashboard(folder, port=port) as url:
        add_entries(desk, SECRET)
        yield SimpleNamespace(
            url=url, desk=desk, folder=folder, log=folder / f"dashboard-{port}.log"
        )


def is_outside(address):
    """The mock's own form asks for a style sheet from the internet."""
    return "//127.0.0.1:" not in address


def sign_in(page, url, name):
    page.route(is_outside, lambda route: route.abort())
    visit(page, url)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name=name, exact=True).click()
    wait_until_idle(page)


def test_no_page_opens_without_sign_in(team, page):
    for screen in SCREENS:
        # A screen would run after the form is drawn, so the check waits for the script to end.
        visit(page, f"{team.url}/{screen.name}?entry=1")
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
        expect(page.get_by_role("heading")).to_have_text(["paydesk"])
        shown = page.get_by_test_id("stMain").inner_text().split()
        assert " ".join(shown) == "paydesk Sign in with your work account. Sign in", screen.name
        assert SECRET not in page.content()


def test_sign_in_ends_on_the_linked_page(team, page):
    sign_in(page, f"{team.url}/audit?entry=1", "finance")
    expect(page.get_by_test_id("stTable")).to_contain_text(SECRET)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("(finance)")


def test_a_download_is_checked_and_recorded_for_whoever_fetches_it(team, page, new_page):
    sign_in(page, f"{team.url}/audit", "finance")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").last.click()
    assert SECRET in download.value.path().read_text()
    assert httpx.get(download.value.url, trust_env=False).status_code == 403
    viewer = new_page()
    sign_in(viewer, team.url, "viewer")
    refusal = viewer.request.get(download.value.url)
    assert (refusal.status, SECRET in refusal.text()) == (403, False)
    entries = list_entries(team.desk, AUDITOR, AuditFilter(text="audit.csv"))
    assert [(entry.by, entry.action) for entry in entries] == [
        ("viewer@example.com", "export_refused"),
        ("finance@example.com", "export"),
    ]


def test_signing_out_holds_in_a_tab_that_is_still_open(team, page, new_page):
    page.clock.install()
    sign_in(page, f"{team.url}/people", "admin")
    page.get_by_role("textbox", name="The name that").fill("late@example.com")
    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    # The same cookies, in a context with a clock of its own.
    other = new_page(storage_state=page.context.storage_state())
    other.route(is_outside, lambda route: route.abort())
    visit(other, team.url)
    # This tab's timers stand still, so only the press itself can find out.
    page.clock.pause_at(datetime.now(UTC) + timedelta(seconds=1))
    other.get_by_role("button", name="Sign out").click()
    other.wait_for_url(lambda address: not address.startswith(team.url))
    page.get_by_role("button", name="Add", exact=True).dispatch_event("click")
    page.clock.resume()
    expect(page.get_by_text("You have signed out")).to_be_visible()
    assert "late@example.com" not in names_with_role(team.desk)
    copied = httpx.get(f"{team.url}/exports/any", cookies=cookies, trust_env=False)
    assert (copied.status_code, "signed out" in copied.text) == (403, True)

    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="admin", exact=True).click()
    expect(page.get_by_test_id("stSidebar")).to_contain_text("(admin)")


def test_a_changed_role_and_a_removal_reach_an_open_tab(team, page, new_page):
    sign_in(page, f"{team.url}/audit", "leaver")
    page.get_by_role("button", name="Export").click()
    link = page.get_by_role("link", name="CSV").last.evaluate("link => link.href")
    admin = new_page()
    sign_in(admin, f"{team.url}/people", "admin")
    for label, choice in (("Person", "leaver@example.com"), ("New role", "viewer")):
        admin.get_by_role("combobox", name=label).click()
        admin.get_by_role("option", name=choice).click()
        wait_until_idle(admin)
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text("now has: viewer")).to_be_visible()
    assert page.request.get(link).status in {403, 404}
    expect(page.get_by_test_id("stAlert").last).to_contain_text("needs the finance role")

    config = team.folder / "paydesk.toml"
    config.write_text(config.read_text().replace('"leaver@example.com" = "finance"', ""))
    expect(page.get_by_test_id("stAlert").last).to_contain_text("has no role")
    expect(page.get_by_role("link", name="Exceptions")).to_have_count(0)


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
    assert "Traceback" not in team.log.read_text()


def test_a_proxy_names_the_person(new_page, start_dashboard, tmp_path):
    port = free_port()
    with configured_desk(tmp_path, CONFIG.format(port=port) + PROXY):
        url = start_dashboard(port=port)
    assert httpx.get(url, trust_env=False).status_code == 403
    headers = {"X-User": "finance@example.com", "X-Forwarded-For": "192.0.2.7"}
    page = new_page(extra_http_headers=headers)
    visit(page, f"{url}/audit")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("(finance)")
    # As after signing out at the proxy.
    page.context.set_extra_http_headers({})
    expect(page.get_by_text("Sign in first.")).to_be_visible()
