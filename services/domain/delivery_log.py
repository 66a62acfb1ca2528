"""A row of a provider's own delivery log."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Symptom(StrEnum):
    """Why an attempt got no HTTP answer."""

    TIME_OUT = "time_out"
    CERTIFICATE = "certificate"
    UNREACHABLE = "unreachable"


_STATUS = re.compile(r"\W*(?:HTTP(?:/[\d.]+)?\W*)?([1-5]\d\d)\b", re.IGNORECASE)
_WORDS = {
    Symptom.TIME_OUT: re.compile(r"time[d -]*out", re.IGNORECASE),
    Symptom.CERTIFICATE: re.compile(r"certificate|\bssl|\btls|pkix|x509|handshake", re.IGNORECASE),
    Symptom.UNREACHABLE: re.compile(
        r"connect|unreachable|unknown ?host|resolve|\bdns", re.IGNORECASE
    ),
}


@dataclass(slots=True)
class LogRecord:
    event_type: str
    object_id: str
    succeeded: bool
    triggered_at: datetime
    next_retry_at: datetime | None = None
    notify_url: str | None = None
    http_response: str | None = None


def gist_of(response: str | None) -> tuple[int | None, Symptom | None]:
    """What a diagnosis needs of a logged response, without its text, which may be personal.

    That is the HTTP status with which it begins, or else a symptom. The log's wording is not
    documented, so only plain signs count.
    """
    if match := _STATUS.match(response or ""):
        return int(match[1]), None
    return None, next(
        (each for each, words in _WORDS.items() if words.search(response or "")), None
    )
