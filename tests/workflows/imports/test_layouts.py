"""Layouts that shops' and providers' exports have."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from services.domain.errors import InputError
from services.workflows.imports.kinds.orders.records import OrdersImport
from services.workflows.imports.kinds.portal_log.records import PortalLogImport
from services.workflows.imports.kinds.statement.records import StatementImport
from services.workflows.imports.options import parse_zone
from tests import bodies
from tests.workflows.imports import files

HEADER = "order_id,status,amount,currency,created_at,payment_request_id\n"
ROW = "7,paid,54,USD,2025-03-04 09:00,R1\n"
ANALYTICS = "Date,Order #,N. Revenue (formatted),Status,Items sold,Net Sales\n"
HALF_PAST_TEN = datetime(2025, 3, 4, 22, 30, tzinfo=UTC)


@pytest.mark.parametrize("item", ["7,,,,2025-03-04 09:00,\n", "7,,,,,\n", ",,,USD,,\n"])
def test_an_item_row_with_blank_order_columns_adds_nothing(read, item):
    assert read(OrdersImport, HEADER + ROW + item * 2) == read(OrdersImport, HEADER + ROW)


def test_a_row_with_blank_order_columns_may_name_another_attempt(read):
    first, second = read(OrdersImport, HEADER + ROW + "7,,,,,R2\n")
    assert (first.payment_request_id, second.payment_request_id, second.amount) == ("R1", "R2", 54)


def test_item_rows_are_left_out_with_their_order(read):
    content = HEADER + ROW + "8,test,1,USD,2025-03-04,R2\n,,,,2025-03-04,\n"
    assert [o.order_id for o in read(OrdersImport, content, words={"status": {"test": ""}})] == [
        "7"
    ]


@pytest.mark.parametrize("row", ["8,,,,2025-03-04,\n", "7,,54,USD,2025-03-04,\n"])
def test_any_other_blank_is_an_error(read, row):
    with pytest.raises(InputError, match=r"Row 3.*empty"):
        read(OrdersImport, HEADER + ROW + row)


def test_unknown_statuses_are_named(job):
    (note,) = job(OrdersImport, HEADER + ROW.replace("paid", "発送済み")).run().notes
    assert "neither paid nor unpaid: '発送済み'" in str(note)


@pytest.mark.parametrize(
    ("totals", "currency", "amount", "refunded"),
    [
        ("$49.00 $39.00", "USD", 49, 10),
        ("$1,049.00$0.00", "USD", 1049, 1049),
        ("1.049,00 € 39,00 €", "EUR", 1049, 1010),
        ("1 049,00 € 1 039,00 €", "EUR", 1049, 10),
        ("¥4,900 ¥3,900", "JPY", 4900, 1000),
    ],
)
@pytest.mark.parametrize("net", ["'-10", "0"])
def test_analytics_gives_the_old_total_and_the_refund(
    read, totals, currency, amount, refunded, net
):
    rows = (
        f'2025-03-09,7,"{totals}",completed,0,{net}\n2025-03-04 09:00,7,"{totals}",completed,1,44'
    )
    (order,) = read(OrdersImport, ANALYTICS + rows, currency=currency)
    assert (order.amount, order.refunded, order.created_at.day) == (amount, refunded, 4)


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("Date,Time", "2025-03-05,07:30"),
        ("Date,Time", "2025-03-05 00:00:00,7:30:00 AM"),
        ("Date,Time", "2025-03-05,2025-03-05 07:30"),
        ("Date,Time", "2025-03-05 07:30,25:00"),
        ("Order Date,Order Time", "2025/3/5,7時30分"),
        ("注文日,注文時刻", "2025/3/5,07:30"),
        ("Date,Time (UTC)", "2025-03-04,22:30"),
        ("Date,Time", "2025-03-04,23:30 +01:00"),
        ("Date,TimeZone", "2025-03-04 23:30,CET"),
        ("Date,Time,Time zone", "2025-03-04,14:30:00,PST"),
        ("Date,TZ", "2025-03-04 17:30,America/New_York"),
        ("Date,UTC offset", "2025-03-04 17:30,'-05:00"),
        ("Date,Time zone", "2025-03-04T22:30:00Z,Asia/Tokyo"),
        ("Date,Time zone", "2025-03-05 07:30,"),
    ],
)
def test_time_of_day_and_zone_may_have_columns_of_their_own(read, names, cells):
    (order,) = read(OrdersImport, f"order_id,status,amount,currency,{names}\n7,paid,5,USD,{cells}")
    assert order.created_at == HALF_PAST_TEN


def test_so_they_may_in_a_statement_a_log_and_a_workbook(read, workbook):
    (row,) = read(
        StatementImport, "id,amount,currency,Date,Time,TimeZone\nA1,5,USD,2025-03-04,23:30,CET"
    )
    log = "Event,Status,Order ID,Triggered at,Time\nPayment,SUCCESS,A1,2025-03-05,07:30"
    names = ["order_id", "status", "amount", "currency", "Date", "Time"]
    book = workbook(OrdersImport=[names, [7, "paid", 5, "USD", date(2025, 3, 5), time(7, 30)]])
    times = (
        row.changed_at,
        read(PortalLogImport, log)[0].triggered_at,
        read(OrdersImport, book)[0].created_at,
    )
    assert times == (HALF_PAST_TEN,) * 3


def test_an_ambiguous_zone_is_never_guessed(read):
    content = "order_id,status,amount,currency,Date,Time zone\n7,paid,5,USD,2025-03-05 06:30,CST"
    with pytest.raises(InputError, match="column 'Time zone': 'CST'"):
        read(OrdersImport, content)
    assert (
        read(OrdersImport, content, timezone=parse_zone("Asia/Shanghai"))[0].created_at
        == HALF_PAST_TEN
    )


@pytest.mark.parametrize(
    "total",
    [",,54,,Total,", ",,54,USD,Total (1 order):,", "合計,,54,,2025-03-31,", ",Subtotal:,54,USD,,"],
)
def test_a_total_row_may_be_labelled_in_any_column(read, total):
    assert read(OrdersImport, HEADER + ROW + total) == read(OrdersImport, HEADER + ROW)


def test_an_order_for_something_called_total_is_kept(read):
    content = HEADER.replace("\n", ",product\n") + "TOTAL-1,paid,5,USD,2025-03-04,,Total"
    assert read(OrdersImport, content)[0].order_id == "TOTAL-1"


@pytest.mark.parametrize("id_", ["#7", "# 7", "'7", "`7", '"=""7"""', "'#7", "＃７", "\t7"])
def test_marks_before_an_id_are_dropped(read, id_):
    assert read(OrdersImport, HEADER + id_ + ROW[1:])[0].order_id == "7"


@pytest.mark.parametrize("amount", ["'-10.50", "`-10.50", '"=""-10.50"""', "\t-10.50"])
def test_marks_before_a_negative_number_are_dropped(read, amount):
    content = (
        f"order_id,status,amount,currency,created_at,refunded\n7,paid,54,USD,'2025-03-04,{amount}"
    )
    assert read(OrdersImport, content)[0].refunded == Decimal("10.5")


def test_a_hash_stays_where_the_providers_order_ids_have_it(world):
    world.post(bodies.payment(merchantOrderId="#1001"))
    world.derive()
    files.bring(world, files.orders("#1001 paid 100"))
    assert world.one("orders", id="#1001")["result"] == "matched"
