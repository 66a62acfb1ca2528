"""Uses an installed paydesk from outside the checkout: `python -m tests.installed COMMAND`."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect, sync_playwright

from tests.browser.harness import environment, free_port, visit
from tests.processes import answers, eventually


@contextmanager
def running(command, folder, variables, url):
    with subprocess.Popen(command, cwd=folder, env=variables) as process:
        try:
            eventually(lambda: answers(f"{url}/_stcore/health"), patience=120)
            yield
        finally:
            process.terminate()


def check(paydesk, folder, page):
    receiver, dashboard = free_port(), free_port()
    url = f"http://127.0.0.1:{dashboard}"
    variables = environment() | {"STREAMLIT_SERVER_HEADLESS": "true"}
    variables.pop("PYTHONPATH", None)
    with running([paydesk, "demo", "--port", str(dashboard)], folder, variables, url):
        visit(page, url)
        expect(page.get_by_text("Exceptions to decide")).to_be_visible()
        # Streamlit shows it unless the wheel's own settings are in force.
        expect(page.get_by_role("button", name="Deploy")).to_have_count(0)
        page.get_by_text("日本語").click()
        expect(page.get_by_text("Exceptions to decide")).to_have_count(0)

    subprocess.run(
        [paydesk, "init"], cwd=folder, env=variables, stdin=subprocess.DEVNULL, check=True
    )
    ports = {"PAYDESK_RECEIVER__PORT": str(receiver), "PAYDESK_DASHBOARD__PORT": str(dashboard)}
    with running([paydesk, "serve"], folder, variables | ports, url):
        assert answers(f"http://127.0.0.1:{receiver}/healthz")
        visit(page, f"{url}/status")
        expect(page.get_by_test_id("stMetric")).not_to_have_count(0)


if __name__ == "__main__":
    expect.set_options(timeout=60_000)
    with TemporaryDirectory() as empty, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        check(sys.argv[1], Path(empty), browser.new_page(locale="en-US"))
    print("The installed paydesk works.")
