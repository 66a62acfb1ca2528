"""A file's own statuses and types."""

import pytest
from typer.testing import CliRunner

from services.cli import app
from services.domain.errors import InputError
from services.store.tables.facts import order_records
from services.workflows.imports.kinds.orders.records import OrdersImport
from services.workflows.imports.kinds.portal_log.records import PortalLogImport
from services.workflows.imports.kinds.statement.records import StatementImport
from tests.pages.harness import open_page, table_of, text_of

ORDERS = "order_id,status,amount,currency,created_at\n" + "".join(
    f"{number},{status},5,USD,2025-03-04\n"
    for number, status in enumerate(["入金済み", "1", "-1", "Test order", "TEST  order"], 1)
)
LOG = "Event type,Status,Order ID,Triggered at,Next retry\nPay,OK,A1,2025-03-04 09:00,-\n"


def test_mapped_words_are_read_as_ours_and_remembered(desk, tmp_path, stored, read):
    file = tmp_path / "orders.csv"
    file.write_text(ORDERS)
    pairs = ["入金済み=paid", "1=Completed", "-1=cancelled", "test order="]
    command = ["import", "orders", str(file), "--account", "shop"]
    result = CliRunner().invoke(app, [*command, *(f"--status={pair}" for pair in pairs)])
    assert "Left out: rows whose 'status' is 'Test order' (2)." in result.stdout
    statuses = ["paid", "completed", "cancelled"]
    assert [row.status for row in stored(order_records)] == statuses
    assert [order.status for order in read(OrdersImport, ORDERS)] == statuses
    assert read(OrdersImport, ORDERS, "funds")[0].status == "入金済み"
    assert read(OrdersImport, ORDERS, words={"status": {"1": "1"}})[1].status == "1"


def test_a_word_cannot_be_mapped_to_one_that_means_nothing(job):
    with pytest.raises(InputError, match="Choose one of: paid, unpaid"):
        job(OrdersImport, ORDERS, words={"status": {"1": "payed"}})
    with pytest.raises(InputError, match="no type words"):
        job(OrdersImport, ORDERS, words={"type": {"1": "paid"}})


def test_the_page_asks_for_the_words_that_it_does_not_know(desk, read):
    def press(label):
        next(button for button in page.button if button.label.startswith(label)).click().run()

    page = open_page("imports", desk, kind="delivery_log")
    page.text_area[0].set_value(LOG).run()
    assert "'Pay' is not one of" in text_of(page)
    next(box for box in page.selectbox if box.label.endswith("Pay")).select("PAYMENT_NOTIFICATION")
    next(box for box in page.selectbox if box.label.endswith("OK")).select("SUCCESS")
    press("Use these words")
    assert table_of(page)[0]["Event type"] == "PAYMENT_NOTIFICATION"
    press("Import into")
    assert read(PortalLogImport, LOG)[0].succeeded


def test_rows_that_name_a_payment_but_no_type_have_a_word_to_map(job):
    content = "id,payment_id,amount,currency,time\nR1,A1,5,USD,2025-03-04\n"
    assert job(StatementImport, content).own_words()["type"] == ["untyped"]
