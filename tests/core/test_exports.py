import csv
import io
import zipfile
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from python_calamine import CalamineWorkbook

from services.core import exports
from services.core.exports import Sheet, to_csv, to_xlsx

TOKYO = ZoneInfo("Asia/Tokyo")
NOON = datetime(2026, 6, 9, 3, tzinfo=UTC)
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1", " =1", "＝1"]


def read_csv(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def read_xlsx(content):
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return {name: workbook.get_sheet_by_name(name).to_python() for name in workbook.sheet_names}


def test_csv_keeps_amounts_exact_and_times_with_their_offset():
    row = ["007", Decimal("-12.50"), Decimal("1E-8"), NOON, None]
    assert read_csv(to_csv(Sheet("s", list("abcde"), [row]), TOKYO))[1] == [
        *("007", "-12.50", "0.00000001", "2026-06-09T12:00:00+09:00", "")
    ]


@pytest.mark.parametrize("text", FORMULAS)
def test_csv_text_never_starts_a_formula(text):
    assert read_csv(to_csv(Sheet("s", [text], [[text]]), UTC)) == [[f"'{text}"]] * 2


@pytest.mark.parametrize("text", [*FORMULAS, "{=1}", "https://a.example", "<r><f>1</f>&</r>"])
def test_xlsx_text_stays_text(text):
    content = to_xlsx([Sheet("s", ["a"], [[text]])], UTC)
    assert read_xlsx(content)["s"][1] == [text]
    xml = zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in xml.replace(b"<family", b"")
    assert b"<hyperlink" not in xml


def test_xlsx_has_amounts_as_numbers_and_ids_as_text():
    row = ["00123456789012345678", Decimal("12.50"), Decimal("12345678.12345678"), NOON]
    found = read_xlsx(to_xlsx([Sheet("s", list("abcd"), [row])], TOKYO))["s"][1]
    assert found[:3] == ["00123456789012345678", 12.5, "12345678.12345678"]
    assert found[3].isoformat() == "2026-06-09T12:00:00"


def test_rows_beyond_a_sheet_go_on_in_the_next(monkeypatch):
    monkeypatch.setattr(exports, "SHEET_ROWS", 2)
    sheets = [Sheet("a/b", ["n"], [[1], [2], [3]]), Sheet("A B", ["m"], [[4]])]
    assert read_xlsx(to_xlsx(sheets, UTC)) == {
        "a b": [["n"], [1], [2]],
        "a b 2": [["n"], [3]],
        "A B 3": [["m"], [4]],
    }
