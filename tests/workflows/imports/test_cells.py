from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from babel.numbers import format_currency
from hypothesis import given
from hypothesis import strategies as st

from services.domain.errors import InputError
from services.workflows.imports.options import DateOrder, DecimalMark
from services.workflows.imports.reading.amounts import AmountReader
from services.workflows.imports.reading.cells import read_id, tidy
from services.workflows.imports.reading.times import TimeReader, parse_time

TOKYO = ZoneInfo("Asia/Tokyo")


def amount(text, currency, mark=None):
    reader = AmountReader(mark)
    reader.has_seen_all = True
    return reader.read(tidy(text) if isinstance(text, str) else text, currency)


@pytest.mark.parametrize(
    ("text", "currency", "expected"),
    [
        ("1.234,50 €", "EUR", "1234.50"),
        ("US$ 1,234.50", "USD", "1234.50"),
        ("￥１２，０００", "JPY", "12000"),
        ("12,000円", "JPY", "12000"),
        ("▲500", "JPY", "-500"),
        ("(19.99)", "USD", "-19.99"),
        ("($19.99)", "USD", "-19.99"),
        ("$ (1,219.99)", "USD", "-1219.99"),
        ("(19,99) €", "EUR", "-19.99"),
        ("USD (19.99)", "USD", "-19.99"),
        ("(USD)19.99", "USD", "19.99"),
        ("19.99 (USD)", "USD", "19.99"),
        ("1.234", "KWD", "1.234"),
        ("1.234", "USDT", "1.234"),
        ("0.123", "USD", "0.123"),
        ("1'234.50", "CHF", "1234.50"),
        ("Rs.100", "PKR", "100"),
        ("1,23,456.00", "INR", "123456"),
        ("1.234.567", "VND", "1234567"),
        (0.1 + 0.2, "USD", "0.3"),
    ],
)
def test_amounts_are_read_as_written(text, currency, expected):
    assert amount(text, currency) == Decimal(expected)


@pytest.mark.parametrize(
    "text",
    [
        "NaN",
        "inf",
        "1e999999",
        "1.2E+3",
        "1,234",
        "1.234",
        "€5",
        "1.2.3",
        "12,34,5",
        "9" * 17,
        "5%",
        "5k",
        "(5",
        "5)",
        True,
        float("nan"),
        float("inf"),
        1e300,
    ],
)
def test_doubtful_dollars_are_refused(text):
    with pytest.raises(InputError):
        amount(text, "USD")


def test_a_given_decimal_mark_is_not_overruled():
    assert amount("1.234", "EUR", DecimalMark.COMMA) == 1234
    with pytest.raises(InputError):
        amount("12.50", "EUR", DecimalMark.COMMA)


@given(
    st.decimals(-(10**12), 10**12, places=2),
    st.sampled_from(["en_US", "de_DE", "fr_FR", "en_IN", "pt_BR", "ja_JP"]),
)
def test_euros_read_back_in_any_locale(value, locale):
    assert amount(format_currency(value, "EUR", locale=locale), "EUR") == value


@pytest.mark.parametrize(
    "text",
    [
        "2025-01-31 14:05",
        "2025/1/31 14:05:00",
        "31.01.2025 14:05",
        "1/31/25 2:05 PM",
        "２０２５年１月３１日 14時05分",
        "Jan 31, 2025 2:05 pm",
        "31-Jan-25 14:05",
        "2025-01-31T05:05:00Z",
        "2025-01-31 13:05 UTC+8",
        "2025-01-31 13:05:00 (GMT+08:00)",
        "2025/01/31 00:05 -0500",
        "2025-01-31 14:05 JST",
        "Fri, 31 Jan 2025 05:05:00 GMT",
        "1738299900",
        "1738299900000",
    ],
)
def test_spellings_of_one_time_agree(text):
    assert parse_time(text, TOKYO) == datetime(2025, 1, 31, 5, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "01/02/2025",
        "Sat 01/02/2025",
        "10:00 01/02/2025",
        "2025",
        "March 2025",
        "14:05",
        "45000",
        "2025-02-30",
        "2025-01-31 14:05 CST",
        "2025-01-31 1",
        "0001-01-01",
        "in 5 minutes",
        "",
    ],
)
def test_doubtful_times_are_refused(text):
    with pytest.raises(InputError):
        parse_time(text, TOKYO)


def test_a_bare_date_can_mean_the_whole_day():
    end = parse_time("2025-01-31", TOKYO, end_of_day=True)
    assert end + timedelta(microseconds=1) == datetime(2025, 2, 1, tzinfo=TOKYO)
    assert parse_time("2025-01-31 00:00", TOKYO, end_of_day=True) == datetime(
        2025, 1, 31, tzinfo=TOKYO
    )


@given(
    st.integers(10**9, 4 * 10**9),
    st.sampled_from(
        [
            ("%d/%m/%Y %H:%M:%S", DateOrder.DMY),
            ("%m-%d-%y %I:%M:%S %p", DateOrder.MDY),
            ("%y/%m/%d %H:%M:%S", DateOrder.YMD),
            ("%d %B %Y %H:%M:%S %z", None),
        ]
    ),
)
def test_times_read_back(seconds, spelling):
    moment, (pattern, order) = datetime.fromtimestamp(seconds, TOKYO), spelling
    assert TimeReader(order).read(moment.strftime(pattern), TOKYO) == moment


@pytest.mark.parametrize(
    "cell", ["1.23E+17", "1,23E+17", "1E+17", "1001.0", "1,001", "#N/A", 1e17, 1.5, True]
)
def test_an_id_that_a_spreadsheet_changed_is_refused(cell):
    with pytest.raises(InputError, match="spreadsheet"):
        read_id(cell)


@pytest.mark.parametrize(
    ("cell", "expected"), [(1001.0, "1001"), ('="007"', "007"), ("12e45", "12e45")]
)
def test_an_id_stays_text(cell, expected):
    assert read_id(cell) == expected


@pytest.mark.parametrize("cell", ["¥1,000-", "\\1,000-", "¥ 1000 −"])
def test_a_dash_after_a_yen_amount_is_not_taken_for_a_minus(cell):
    with pytest.raises(InputError, match="ends in a dash"):
        amount(cell, "JPY")
    assert amount("¥-1,000", "JPY") == -1000


@given(st.one_of(st.text(), st.text("0123456789.,-/: eE+T$()Z"), st.floats()))
def test_any_cell_is_read_or_refused_with_a_reason(cell):
    with suppress(InputError):
        assert amount(cell, "USD").is_finite()
    with suppress(InputError):
        assert parse_time(str(cell), TOKYO).tzinfo is UTC
    with suppress(InputError):
        assert (read_id(cell) or "").isprintable()
