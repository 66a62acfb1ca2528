import io
import zipfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.demo.imports import store_orders
from services.domain.actors import Actor, Forbidden, Proof, Role
from services.domain.errors import InputError
from services.domain.orders import OrderRecord
from services.store.tables.audit import audit_entries
from services.store.tables.facts import batches, order_records
from services.workflows.imports.kinds.orders.records import OrdersImport
from services.workflows.imports.options import DateOrder

HEADER = "order_id,status,amount,currency,created_at\n"
ROW = "1001,on-hold,1234.50,USD,2025-03-04 09:00\n"
CLEAN = HEADER + ROW
ORDER = OrderRecord("1001", "on-hold", Decimal("1234.5"), "USD", datetime(2025, 3, 4, tzinfo=UTC))
NAMES = HEADER.strip().split(",")
CELLS = [1001, "On hold", 1234.5, "usd", ORDER.created_at.replace(hour=9, tzinfo=None)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("1234.50", "1.234,50"),
        f"Orders, March\nCurrency,USD\n\n{HEADER},,,,\n{ROW}\nTotal,,1234.50,,\n",
        " Order ID ,STATUS,Amount,Currency,Created At\n"
        '１００１,wc-on-hold,"$1,234.50",usd,2025/3/4 9:00',
        "order_id,status,amount,currency,created_at (UTC)\n1001,保留中,1234.5,USD,2025-03-04",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content):
    assert read(OrdersImport, content) == [ORDER]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (CLEAN + "1002,paid,NaN,USD,2025-03-04\n", "Row 3, column 'amount': 'NaN'"),
        (CLEAN + "1002,paid,-5,USD,2025-03-04\n", "Row 3.*negative"),
        (CLEAN + "1.23E+17,paid,5,USD,2025-03-04\n", "Row 3, column 'order_id'.*spreadsheet"),
        (CLEAN + "1002,paid,5,USD,01/02/2025\n", "Row 3.*--date-order"),
        (HEADER + '1002,paid,"1,234",USD,2025-03-04\n', "Row 2.*--decimal"),
        (CLEAN + "1002,paid,5", "Row 3 has 3 cells"),
        (CLEAN + "1002,paid,5,50,USD,2025-03-04\n", "Row 3 has 6 cells"),
        (CLEAN + '1002,"paid,5,USD,2025-03-04\n' + ROW, "Row 3.*quote"),
        (CLEAN + "1002,pa\0id,5,USD,2025-03-04\n", "NUL"),
        (CLEAN + ROW.replace("on-hold", "paid"), "Rows 2 and 3"),
        (CLEAN + ROW.replace("USD", "EUR"), "Rows 2 and 3"),
        (CLEAN + "x" * 1_000_001, "over the limit"),
        (CLEAN.replace("on-hold", "保留中").encode("cp932"), "--encoding cp932"),
        ("Date,Order #,Status,Net sales\n2025-03-04,1,completed,5\n", "minus tax and shipping"),
        ("order_id,status,amount,created_at\n", "--currency"),
        ("order_id,status,amount,Amount,currency,created_at\n", "two columns"),
        (b"", "empty"),
        (b"PK\x03\x04cut off", "not a whole xlsx"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_bad_file_names_its_cause_and_stores_nothing(job, stored, content, reason):
    with pytest.raises(InputError, match=reason):
        job(OrdersImport, content).run()
    assert stored(order_records) == stored(batches) == []


def test_a_bad_row_after_many_good_ones_stores_nothing(job, stored):
    rows = "".join(f"{n},paid,5,USD,2025-03-04\n" for n in range(4500))
    with pytest.raises(InputError, match="Row 4502"):
        job(OrdersImport, HEADER + rows + "x,paid,,USD,2025-03-04").run()
    assert stored(order_records) == []


def test_later_rows_settle_how_earlier_ones_are_read(read):
    rows = '1001,on-hold,"1.234",USD,04/03/2025 09:00\n1002,paid,"5,50",USD,13/03/2025\n'
    assert read(OrdersImport, HEADER + rows)[0] == replace(ORDER, amount=1234)


def test_options_settle_what_the_file_does_not(read):
    content = (HEADER + "1001,保留中,1234.50,USD,03/04/2025 09:00\n").encode("cp932")
    assert read(OrdersImport, content, encoding="cp932", date_order=DateOrder.MDY) == [ORDER]


@pytest.mark.parametrize(
    "header",
    [
        "Order Number,Order Status,Order Date,SKU,Order Refund Amount,Order Total Amount",
        "注文番号,注文ステータス,注文日,SKU,注文払戻合計,注文金額合計",
    ],
)
def test_totals_repeated_on_item_rows_count_once(read, header):
    rows = "".join(f"\n1001,On hold,2025-03-04 09:00,{sku},,1234.50" for sku in "AB")
    assert read(OrdersImport, header + rows, currency="usd") == [replace(ORDER, refunded=0)]


def test_listed_refunds_add_up(read):
    content = (
        "order_id,order_number,order_date,status,order_total,order_currency,refund_items\n"
        "1001,N-1,2025-03-04 09:00,on-hold,1234.5,USD,amount:4.00|reason:x;amount:1.50|reason:\n"
    )
    assert read(OrdersImport, content) == [replace(ORDER, refunded=Decimal("5.5"))]


def test_the_sheet_with_the_orders_is_found(read, workbook):
    content = workbook(Notes=[["March"]], Empty=[], OrdersImport=[[], ["Title"], NAMES, CELLS])
    assert read(OrdersImport, content) == [ORDER]


def test_two_sheets_of_orders_need_a_choice(read, workbook):
    content = workbook(March=[NAMES, CELLS], April=[NAMES])
    with pytest.raises(InputError, match="--sheet"):
        read(OrdersImport, content)
    assert read(OrdersImport, content, sheet="march") == [ORDER]


@pytest.mark.parametrize(
    ("cells", "reason"), [({"XFD1048576": 1}, "limit.*XFD1048576"), ({"B2": "=NA()"}, "Cell B2")]
)
def test_a_sparse_sheet_or_a_formula_error_is_refused(read, workbook, cells, reason):
    with pytest.raises(InputError, match=reason):
        read(OrdersImport, workbook(OrdersImport={"A1": "order_id", **cells}))


def test_a_formula_counts_only_with_its_result(read, workbook):
    calculated = workbook(OrdersImport=[NAMES, [*CELLS[:2], "=0*1", *CELLS[3:]]])
    assert read(OrdersImport, calculated) == [replace(ORDER, amount=0)]
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(calculated)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v>0</v>", b"</f><v/>"))
    with pytest.raises(InputError, match="C2 holds a formula that was never calculated"):
        read(OrdersImport, file.getvalue())


def test_a_zip_bomb_is_refused(read):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 30_000_000)
    with pytest.raises(InputError, match="unpacks"):
        read(OrdersImport, file.getvalue())


def damaged(draw, content):
    """With a few stretches replaced by other bytes."""
    pieces = st.sampled_from([b"", b'"', b"\n", b"\x00", b"\xff\xfe", b"9" * 30, b"<", b"-"])
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        other = draw(pieces | st.binary(max_size=4))
        content = content[:at] + other + content[at + draw(st.integers(0, 3)) :]
    return content


@pytest.mark.parametrize("part", ["csv", "zip", "xl/worksheets/sheet1.xml", "xl/styles.xml"])
def test_any_damaged_file_is_read_or_refused_with_a_reason(read, workbook, part):
    book, outcomes = workbook(OrdersImport=[NAMES, CELLS]), set()

    @settings(max_examples=150)
    @given(st.data())
    def check(data):
        if part in {"csv", "zip"}:
            content = damaged(data.draw, CLEAN.encode() if part == "csv" else book)
        else:
            file = io.BytesIO()
            with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file, "w") as new:
                for name in old.namelist():
                    kept = old.read(name)
                    new.writestr(name, damaged(data.draw, kept) if name == part else kept)
            content = file.getvalue()
        try:
            read(OrdersImport, content)
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")

    check()
    assert outcomes == {"read", "refused"}


def test_importing_twice_changes_nothing(desk, job, stored):
    assert job(OrdersImport, CLEAN).run().count == 1
    assert job(OrdersImport, CLEAN).run().count is None
    assert len(stored(order_records)) == 1
    assert [entry.details["rows"] for entry in stored(audit_entries)] == ["1"]


def test_a_mapping_is_remembered_for_its_account(job, read):
    content = CLEAN.replace("amount", "Brutto")
    job(OrdersImport, content, columns={"amount": "brutto"}).run()
    assert job(OrdersImport, content).run().count is None
    assert read(OrdersImport, content + "\n") == [ORDER]
    with pytest.raises(InputError, match="--column amount=NAME"):
        read(OrdersImport, content, "funds")


def test_a_file_cannot_speak_for_the_time_after_its_export(desk, job):
    tomorrow = desk.clock() + timedelta(days=1)
    with pytest.raises(InputError, match="future"):
        job(OrdersImport, CLEAN, as_of=tomorrow).run()
    outcome = job(OrdersImport, CLEAN, complete_from=ORDER.created_at, complete_to=tomorrow).run()
    assert outcome.batch.complete_to == desk.clock()


def test_orders_need_the_finance_role(job):
    with pytest.raises(Forbidden):
        job(OrdersImport, CLEAN, actor=Actor("sam", Role.SUPPORT, Proof.SIGNED_IN))


def test_a_user_id_is_stored_as_a_keyed_hash(desk, stored):
    store_orders(desk, "funds", [replace(ORDER, user_id="user-7")])
    assert stored(order_records)[0].user_id == desk.keyring.searchable("user-7") != "user-7"
