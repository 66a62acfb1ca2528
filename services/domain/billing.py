"""What a provider reports of a subscription's periods, kept in a snapshot's details."""

import json
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from services.domain.objects import Phase, Snapshot

_DETAIL = "periods"
CHARGE = "charge"


class ChargeKind(StrEnum):
    """What a subscription's payment is, in `details[CHARGE]`, if not a period's own charge."""

    # It buys something beside the plan, such as a seat, and pays no period.
    ADD_ON = "add_on"
    # A later attempt to pay a period that had failed.
    REPAYMENT = "repayment"


class PeriodReport(NamedTuple):
    number: int
    # SUCCEEDED, FAILED or PENDING. It is UNKNOWN where the period may have been paid.
    phase: Phase
    changed_at: datetime | None


def is_add_on(payment: Snapshot) -> bool:
    return payment.details.get(CHARGE) == ChargeKind.ADD_ON


def period_number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 7 else None


def report_details(reports: Iterable[PeriodReport]) -> dict[str, str]:
    """Keeps the periods from the last paid one on, because dunning needs no earlier ones."""
    ordered = sorted(reports, key=lambda report: report.number)
    last_paid = max((r.number for r in ordered if r.phase == Phase.SUCCEEDED), default=0)
    kept = [
        [number, phase, changed_at and changed_at.isoformat()]
        for number, phase, changed_at in ordered
        if number >= last_paid
    ]
    return {_DETAIL: json.dumps(kept, separators=(",", ":"))} if kept else {}


def reports_in(snapshot: Snapshot) -> list[PeriodReport]:
    return [
        PeriodReport(number, Phase(phase), datetime.fromisoformat(time) if time else None)
        for number, phase, time in json.loads(snapshot.details.get(_DETAIL, "[]"))
    ]
