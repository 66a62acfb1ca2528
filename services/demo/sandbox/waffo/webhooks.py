"""How Waffo signs, judges and logs its notifications."""

import csv
import io
from datetime import timedelta

import httpx

from services.demo.sandbox.courier import Notification
from services.demo.sandbox.waffo.keys import KeyPair
from services.demo.sandbox.wire import utc_text

RETRY_WAITS = tuple(timedelta(minutes=minutes) for minutes in (0.5, 1, 4, 30, 240, 480, 480))
SUCCESS = b'{"message":"success"}'
LOG_KEPT = timedelta(days=90)
LOG_COLUMNS = (
    "Event type",
    "Status",
    "Order ID",
    "Notify URL",
    "Triggered at",
    "Next retry",
    "HTTP response",
)


def signed_headers(body: bytes, key: KeyPair) -> dict[str, str]:
    return {"Content-Type": "application/json", "X-SIGNATURE": key.sign(body)}


def is_success(answer: httpx.Response, merchant_key: KeyPair) -> bool:
    media_type = answer.headers.get("Content-Type", "").partition(";")[0]
    return (
        answer.status_code == 200
        and media_type.strip().lower() == "application/json"
        and answer.content == SUCCESS
        and merchant_key.signed(answer.content, answer.headers.get("X-SIGNATURE", ""))
    )


def log_csv(records: list[Notification]) -> str:
    """Newest first. The Portal hides a record until its first attempt has ended."""
    text = io.StringIO()
    rows = [_log_row(record) for record in reversed(records) if record.attempts]
    csv.writer(text).writerows([LOG_COLUMNS, *rows])
    return text.getvalue()


def _log_row(record: Notification) -> tuple[str, ...]:
    last = record.attempts[-1]
    return (
        record.event,
        "SUCCESS" if record.delivered else "FAILED",
        record.object_id,
        record.url,
        utc_text(record.triggered_at),
        utc_text(record.next_attempt_at) if record.next_attempt_at else "",
        "" if record.delivered else f"{last.status or ''} {last.answer}".strip(),
    )
