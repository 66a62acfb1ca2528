import json

from typer.testing import CliRunner

from services.cli import app
from services.domain.actors import Actor, Proof, Role
from services.store.tables.facts import batches, log_records
from services.store.tables.state import deliveries
from tests.pages.harness import open_page, table_of, text_of

SUPPORT = Actor("Sam", Role.SUPPORT, Proof.SIGNED_IN)
LOG = "Event type,Status,Ref,Triggered at,Next retry\nPayment,FAILED,A1,2025-03-04 09:00,-\n"


def test_the_command_previews_and_then_imports(desk, tmp_path, stored):
    file = tmp_path / "log.csv"
    file.write_text(LOG)
    command = ["import", "portal-log", str(file), "--account", "shop", "--column", "order_id=Ref"]

    preview = CliRunner().invoke(app, [*command, "--preview"])
    assert json.loads(preview.stdout.splitlines()[0])["object_id"] == "A1"
    assert stored(batches) == []

    period = ["--complete-from", "2025-03-01", "--complete-to", "2025-03-31"]
    result = CliRunner().invoke(app, [*command, *period])
    assert result.exit_code == 0
    assert "to 2025-03-31 23:59 (Asia/Tokyo)" in result.stdout
    assert [(row.object_id, row.state) for row in stored(deliveries)] == [("A1", "failed")]


def test_a_pasted_log_is_mapped_previewed_and_imported(desk, stored):
    def press(label):
        next(button for button in page.button if button.label.startswith(label)).click().run()

    page = open_page("imports", desk, SUPPORT)
    page.text_area[0].set_value(LOG).run()
    assert "no column for order_id" in text_of(page)

    next(box for box in page.selectbox if box.label.startswith("Order id")).select("Ref")
    press("Use these columns")
    assert table_of(page)[0]["Order id"] == "A1"
    assert stored(log_records) == []

    press("Import into")
    assert "Rows imported into shop: 1" in text_of(page)
    assert table_of(page)[0]["Who"] == "Sam"
