"""The result of one of the checks that `paydesk doctor` makes."""

from dataclasses import dataclass
from enum import StrEnum


class Grade(StrEnum):
    OK = "ok"
    # Worth knowing, but nothing is broken.
    NOTE = "note"
    FAILED = "FAILED"
    # paydesk cannot start like this.
    BAD_CONFIGURATION = "INVALID"


@dataclass(frozen=True)
class Check:
    grade: Grade
    subject: str
    found: str
    fix: str | None = None
