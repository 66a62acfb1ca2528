"""Says which days are known of the accounts that have nothing but their statements."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from sqlalchemy import Connection

from services.core.desk import Desk
from services.domain.text import Message, msg
from services.store.facts.batches import Source, complete_spans, imported_as_of

# A merchant who imports each month is never further behind than this.
OVERDUE_AFTER = timedelta(days=45)
_SPANS_NAMED = 3


@dataclass(frozen=True)
class KnownDays:
    account: str
    # When the newest statement was exported, or None if there is none.
    exported_at: datetime | None
    # The unbroken stretches that complete statements cover, oldest first.
    complete: list[tuple[datetime, datetime]]

    def is_overdue(self, now: datetime) -> bool:
        return not self.complete or now - self.complete[-1][1] > OVERDUE_AFTER

    def describe(self, zone: tzinfo) -> Message:
        if self.exported_at is None:
            return msg(
                "{account} is known only by its statements, and none has been imported.",
                account=self.account,
            )
        if not self.complete:
            return msg(
                "{account} is known only by its statements, and none is declared complete. "
                "Any day may have payments, refunds and disputes that are not shown.",
                account=self.account,
            )
        days = [
            " – ".join(f"{edge.astimezone(zone):%Y-%m-%d}" for edge in span)
            for span in self.complete[-_SPANS_NAMED:]
        ]
        return msg(
            "{account} is known only by its statements, which are complete for {days}. "
            "Other days may have payments, refunds and disputes that are not shown.",
            account=self.account,
            days=", ".join(["…"] * (len(self.complete) > _SPANS_NAMED) + days),
        )


def known_days(desk: Desk, account: str | None = None) -> list[KnownDays]:
    """For each account that has only statements, or for that one if it is such an account."""
    names = [
        n for n, it in desk.accounts.items() if it.has_only_statements and account in {None, n}
    ]
    if not names:
        return []
    with desk.db.read() as connection:
        return [load_known_days(connection, name) for name in names]


def load_known_days(connection: Connection, account: str) -> KnownDays:
    covered = complete_spans(connection, account, Source.STATEMENT)
    complete: list[tuple[datetime, datetime]] = []
    for start, end in sorted(covered.spans):
        if not complete or start > complete[-1][1]:
            complete.append((start, covered.reach(start) or end))
    return KnownDays(account, imported_as_of(connection, account, Source.STATEMENT), complete)
