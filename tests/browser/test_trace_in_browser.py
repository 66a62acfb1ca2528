from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.browser.harness import SlowLine, visit, wait_until_idle


def test_from_a_pasted_id_to_cause_and_next_step_without_a_click(new_world, start_dashboard, page):
    world = new_world(now=datetime.now(UTC) - timedelta(hours=2))
    lost = world.waffo.create_payment("49.00", order_id="1001", notify=False)
    token = world.waffo.create_token()
    for _ in range(2):
        world.sixmm.create_transfer(user="trader-1")
    world.import_orders(world.order("1001", "pending", "49.00", payment_request_id=lost.request_id))
    world.later(minutes=30)
    world.work()

    with world.waffo.serve() as waffo, world.sixmm.serve() as sixmm:
        world.write_config(accounts={"shop": {"api_url": waffo}, "funds": {"api_url": sixmm}})
        visit(page, start_dashboard(world.folder / "paydesk.toml") + "/trace")

        page.get_by_placeholder("Find any id").fill(" ＃１００１")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Yes: 49.00 USD was paid")).to_be_visible()
        expect(page.get_by_text("Next step:")).to_be_visible()

        page.get_by_placeholder("Order, payment").fill(token.id)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name=f"Card token {token.request_id}")).to_be_visible()
        assert token.id not in page.url

        visit(page, page.url.partition("?")[0] + "?ref=1001")
        page.get_by_placeholder("Order, payment").fill("trader-1")
        page.keyboard.press("Enter")
        expect(page.get_by_text("This id has 2 matches")).to_be_visible()
        assert "?" not in page.url

        # Typed as soon as the box shows, while the rest of the page is still being drawn.
        page.goto(page.url.partition("?")[0], wait_until="commit")
        page.get_by_placeholder("Order, payment").press_sequentially("1001", delay=150)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Yes: 49.00 USD was paid")).to_be_visible()


@pytest.fixture
def served(world):
    with world.waffo.serve() as waffo, world.sixmm.serve() as sixmm:
        world.write_config(accounts={"shop": {"api_url": waffo}, "funds": {"api_url": sixmm}})
        yield world


def test_a_search_outlasts_a_rerun_that_a_slow_browser_asked_for(served, start_dashboard, page):
    world = served
    world.waffo.create_payment("49.00", order_id="1001")
    world.waffo.create_payment("72.00", order_id="1002")
    world.work()
    line = SlowLine(page)
    visit(page, start_dashboard(world.folder / "paydesk.toml") + "/trace?ref=1001")

    line.held = []
    page.get_by_placeholder("Order, payment").fill("1002")
    page.keyboard.press("Enter")
    line.wait_for(page, "Yes: 72")
    page.get_by_label("Your name", exact=True).fill("Sam")
    page.keyboard.press("Enter")
    line.wait_for(page, "Yes: ", times=2)
    line.release()
    wait_until_idle(page)
    expect(page.get_by_text("Yes: 72.00 USD was paid")).to_be_visible()
    assert page.url.endswith("?ref=1002")

    while not page.url.endswith("?ref=1001"):
        page.go_back()
    expect(page.get_by_text("Yes: 49.00 USD was paid")).to_be_visible()
