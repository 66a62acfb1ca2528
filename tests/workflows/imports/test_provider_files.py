from datetime import UTC, datetime
from decimal import Decimal

import pytest

from services.domain.errors import InputError
from services.store.tables.facts import log_records, observations
from services.store.texts import load_texts
from services.workflows.imports.kinds.portal_log.records import PortalLogImport
from services.workflows.imports.kinds.statement.records import StatementImport

LOG = "Event type\tStatus\tOrder ID\tNotify URL\tTriggered at\tNext retry\tHTTP response\n"
STATEMENT = "Transaction ID,Type,Status,Amount,Currency,Time,Fee\n"


def failed_row(next_retry):
    url = "https://user:secret@shop.example/hook?token=secret"
    return f"Refund\tFAILED\tR1\t{url}\t2025-03-04 09:00\t{next_retry}\t{'x' * 900}\n"


def test_pasted_pages_of_the_log_are_stored_without_secrets(job, stored, desk):
    job(PortalLogImport, LOG + failed_row("2025-03-04 10:00") + LOG + failed_row("—")).run()
    retrying, failed = sorted(stored(log_records))
    assert (retrying.kind, retrying.event_type) == ("refund", "REFUND_NOTIFICATION")
    assert retrying.next_retry_at == datetime(2025, 3, 4, 1, tzinfo=UTC)
    assert (failed.succeeded, failed.next_retry_at) == (False, None)
    assert failed.notify_url == "https://shop.example/hook"
    with desk.db.read() as connection:
        texts = load_texts(connection, desk.keyring, [failed.response_id])
    assert list(texts.values()) == ["x" * 300]


@pytest.mark.parametrize(
    "content",
    [
        LOG + failed_row("soon"),
        LOG + failed_row("#####"),
        LOG.replace("Next retry", "Other") + failed_row(""),
    ],
    ids=["words", "hashes", "no column"],
)
def test_an_unreadable_next_retry_is_never_finally_failed(read, content):
    with pytest.raises(InputError, match=r"Row 2, column '[Nn]ext.retry'"):
        read(PortalLogImport, content)


def test_a_provider_without_a_log_is_refused(read):
    with pytest.raises(InputError, match="6MM keeps no delivery log"):
        read(PortalLogImport, LOG, "funds")


def test_a_statement_is_stored_in_the_providers_words(desk, job, stored):
    outcome = job(
        StatementImport,
        STATEMENT + "A1,Sale,,100,USD,2025-03-04,-3.2\nR1,refund,Completed,-40,USD,2025-03-05,\n"
        "A2,payment,order close,7,USD,2025-03-05,\nC1,dispute,lost,-9,USD,2025-03-06,\n"
        "C2,chargeback,settled,-9,USD,2025-03-06,\nP1,payout,,-50,USD,2025-03-07,\n",
    ).run()
    rows = sorted(stored(observations), key=lambda row: row.id)
    assert [(row.kind, row.status, row.amount) for row in rows] == [
        ("payment", "PAY_SUCCESS", 100),
        ("refund", "ORDER_PARTIALLY_REFUNDED", 40),
        ("payment", "ORDER_CLOSE", 7),
        ("chargeback", "CASE_LOST", 9),
        ("chargeback", None, 9),
        ("settlement", "succeeded", -50),
    ]
    assert rows[0].details == {"fee_amount": "3.20", "fee_currency": "USD"}
    assert (rows[0].source, rows[0].asked_at) == ("statement", desk.clock())
    assert outcome.notes == []


def test_a_statement_without_types_holds_what_the_provider_takes(read):
    content = "orderNo,amount,currency,time,direction\nT1,1.234,USDT,2025-03-04,in\n"
    (transfer,) = read(StatementImport, content, "funds")
    assert (transfer.kind, transfer.status, transfer.order_id) == ("transfer", "SUCCESS", "T1")
    assert (transfer.amount, transfer.direction) == (Decimal("1.234"), "IN")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("A2,payment,,-5,USD,2025-03-04,", "negative"),
        ("A2,bonus,,5,USD,2025-03-04,", "'bonus' is not one of.*--type"),
        ("A2,payment,held,5,USD,2025-03-04,", "'held' is neither"),
        ("A2,payment,,5,USD,2025-03-04,-1", "sign differs"),
        (",payment,,5,USD,2025-03-04,", "'Transaction ID': it is empty"),
        (",fee,,,USD,2025-03-04,", "'Amount': it is empty"),
        ("P1,payout,in the post,5,USD,2025-03-04,", "not a word such as"),
        ("A1,payment,,6,USD,2025-03-04,", "Rows 2 and 3"),
    ],
)
def test_a_statement_is_never_guessed_at(read, row, reason):
    with pytest.raises(InputError, match=reason):
        read(StatementImport, f"{STATEMENT}A1,payment,,5,USD,2025-03-04,1\n{row}\n")


def money_of(rows):
    return [(row.kind, str(row.amount), row.details.get("fee_amount")) for row in rows]


@pytest.mark.parametrize("cost", ["", "-"])
def test_a_fee_with_the_other_sign_than_the_payments_was_given_back(read, cost):
    returned = "" if cost else "-"
    rows = f"R1,refund,,-5,USD,2025-03-04,{returned}0.20\nA1,payment,,5,USD,2025-03-03,{cost}1\n"
    assert money_of(read(StatementImport, STATEMENT + rows)) == [
        ("refund", "5", "-0.20"),
        ("payment", "5", "1.00"),
    ]


def test_the_net_column_tells_a_returned_fee_where_no_payment_does(read):
    header = "id,type,gross,fee,net,currency,time\n"
    rows = "R1,refund,-40,1.20,-38.80,USD,2025-03-04\nR2,refund,-9,-1,-10,USD,2025-03-04\n"
    assert [fee for _, _, fee in money_of(read(StatementImport, header + rows))] == [
        "-1.20",
        "1.00",
    ]


def test_a_plain_fee_or_payout_takes_money_unless_the_file_has_signs(read):
    rows = ",fee,,15,USD,2025-03-04,\nP1,payout,,50,USD,2025-03-04,\n"
    assert [row.amount for row in read(StatementImport, STATEMENT + rows)] == [-15, -50]
    signed = read(StatementImport, f"{STATEMENT}{rows}R1,refund,,-5,USD,2025-03-04,\n")
    assert [row.amount for row in signed[:2]] == [15, 50]


def test_debit_and_credit_columns_with_the_providers_own_types(job):
    content = (
        "Psp Reference,Creation Date,Type,Gross Currency,Gross Debit (GC),Gross Credit (GC),"
        "Net Currency,Net Debit (NC),Net Credit (NC),Commission (NC)\n"
        "P9,2025-03-01 10:00,Settled,EUR,,70.00,EUR,,68.10,\n"
        "P8,2025-03-01 11:00,Settled,GBP,,10.00,EUR,,11.50,0.30\n"
        "P9,2025-03-02 10:00,Refunded,EUR,20.00,,EUR,20.00,,\n"
        ",2025-03-03 04:00,Fee,,,,EUR,2.10,,\n"
        ",2025-03-03 04:00,Balancetransfer,,,,EUR,1.00,,\n"
        ",2025-03-03 04:00,MerchantPayout,,,,EUR,46.00,,\n"
    )
    words = {"type": {"Settled": "payment", "Balancetransfer": ""}}
    preview = job(StatementImport, content, words=words).preview()
    assert money_of(preview.first) == [
        ("payment", "70.00", "1.90"),
        ("payment", "10.00", "0.30"),
        ("refund", "20.00", "0.00"),
        ("fee", "-2.10", None),
        ("settlement", "-46.00", None),
    ]
    assert preview.first[1].details["fee_currency"] == "EUR"
    assert [str(note) for note in preview.notes] == [
        "Left out: rows whose 'Type' is 'Balancetransfer' (1)."
    ]


def test_without_types_a_row_that_names_another_payment_is_no_payment(read):
    content = "id,payment_id,amount,currency,time\nA1,A1,9,USD,2025-03-04\nR1,A1,4,USD,2025-03-05\n"
    with pytest.raises(InputError, match=r"Row 3, column 'payment_id'.*untyped=refund"):
        read(StatementImport, content)
    rows = read(StatementImport, content, words={"type": {"untyped": "refund"}})
    assert [(row.kind, row.payment_id) for row in rows] == [("payment", None), ("refund", "A1")]


def test_a_credit_column_alone_is_no_amount(read):
    with pytest.raises(InputError, match="no column for amount, nor one each"):
        read(StatementImport, "id,credit,currency,time\nA1,9,USD,2025-03-04\n")
