from datetime import UTC, datetime
from decimal import Decimal

import pytest

from services.domain.errors import InputError
from services.imports.portal_log import PortalLog
from services.imports.statements import Statement
from services.store.tables.facts import log_records, observations

LOG = "Event type\tStatus\tOrder ID\tNotify URL\tTriggered at\tNext retry\tHTTP response\n"
STATEMENT = "Transaction ID,Type,Status,Amount,Currency,Time,Fee\n"


def failed_row(next_retry):
    url = "https://user:secret@shop.example/hook?token=secret"
    return f"Refund\tFAILED\tR1\t{url}\t2025-03-04 09:00\t{next_retry}\t{'x' * 900}\n"


def test_pasted_pages_of_the_log_are_stored_without_secrets(job, stored):
    job(PortalLog, LOG + failed_row("2025-03-04 10:00") + LOG + failed_row("—")).run()
    retrying, failed = sorted(stored(log_records))
    assert (retrying.kind, retrying.event_type) == ("refund", "REFUND_NOTIFICATION")
    assert retrying.next_retry_at == datetime(2025, 3, 4, 1, tzinfo=UTC)
    assert (failed.succeeded, failed.next_retry_at) == (False, None)
    assert failed.notify_url == "https://shop.example/hook"
    assert len(failed.http_response) == 300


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
        read(PortalLog, content)


def test_a_provider_without_a_log_is_refused(read):
    with pytest.raises(InputError, match="6MM keeps no Portal log"):
        read(PortalLog, LOG, "funds")


def test_a_statement_is_stored_in_the_providers_words(desk, job, stored):
    outcome = job(
        Statement,
        STATEMENT + "A1,Sale,,100,USD,2025-03-04,-3.2\nR1,refund,Completed,-40,USD,2025-03-05,\n"
        "A2,payment,order close,7,USD,2025-03-05,\nC1,dispute,lost,-9,USD,2025-03-06,\n"
        "C2,chargeback,settled,-9,USD,2025-03-06,\nP1,payout,,-50,USD,2025-03-07,\n",
    ).run()
    rows = sorted(stored(observations))
    assert [(row.kind, row.status, row.amount) for row in rows] == [
        ("payment", "PAY_SUCCESS", 100),
        ("refund", "ORDER_PARTIALLY_REFUNDED", 40),
        ("payment", "ORDER_CLOSE", 7),
        ("chargeback", "CASE_LOST", 9),
    ]
    assert rows[0].details == {"fee_amount": "3.20", "fee_currency": "USD"}
    assert (rows[0].source, rows[0].asked_at) == ("statement", desk.clock())
    assert [str(note).split()[2] for note in outcome.notes] == ["chargebacks", "payouts,"]


def test_a_statement_without_types_holds_what_the_provider_takes(read):
    content = "orderNo,amount,currency,time,direction\nT1,1.234,USDT,2025-03-04,in\n"
    (transfer,) = read(Statement, content, "funds")
    assert (transfer.kind, transfer.status, transfer.order_id) == ("transfer", "SUCCESS", "T1")
    assert (transfer.amount, transfer.direction) == (Decimal("1.234"), "IN")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("A2,payment,,-5,USD,2025-03-04,", "negative"),
        ("A2,adjustment,,5,USD,2025-03-04,", "'adjustment' is not one of"),
        ("A2,payment,held,5,USD,2025-03-04,", "'held' is neither"),
        ("R1,refund,,5,USD,2025-03-04,-1", "sign differs"),
        ("A1,payment,,6,USD,2025-03-04,", "Rows 2 and 3"),
    ],
)
def test_a_statement_is_never_guessed_at(read, row, reason):
    with pytest.raises(InputError, match=reason):
        read(Statement, f"{STATEMENT}A1,payment,,5,USD,2025-03-04,1\n{row}\n")
