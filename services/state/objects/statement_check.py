"""How a statement's rows compare with what is known, for the person who imports it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from sqlalchemy import Connection, select

from services.core.desk import Desk
from services.domain.objects import FINAL, ON_STATEMENTS, Ref, Snapshot, fee_in
from services.domain.text import Message, msg
from services.providers.base import Provider
from services.state.objects.bookings import Booking, bookings_under
from services.state.objects.findings import contradiction
from services.state.objects.state import ObjectState, load_objects
from services.store.rows import chunks, of_account, streamed
from services.store.tables.state import bookings

_ROWS_AT_ONCE = 2000


@dataclass
class StatementCheck:
    desk: Desk
    provider: Provider
    # The time for which the file is declared complete.
    complete: tuple[datetime, datetime] | None
    named: set[Ref] = field(default_factory=set)
    confirmed: int = 0
    differing: int = 0
    changed: int = 0

    def passing(self, rows: Iterable[Snapshot]) -> Iterator[Snapshot]:
        """Compares each row as it passes."""
        for chunk in chunks(rows, _ROWS_AT_ONCE):
            with self.desk.db.read() as connection:
                self._compare(connection, chunk)
            yield from chunk

    def notes(self) -> Iterator[Message]:
        if self.differing:
            yield msg(
                "Rows that differ from what the provider confirmed: {n} of {total}. "
                "Is the amount column the one before fees?",
                n=f"{self.differing:,}",
                total=f"{self.confirmed:,}",
            )
        if self.changed:
            yield msg(
                "Rows with another amount or fee than in an earlier import: {n}.",
                n=f"{self.changed:,}",
            )
        if self.complete and (lacking := self._lacking(*self.complete)):
            yield msg(
                "Rows of earlier imports that this complete statement lacks: {n}.", n=f"{lacking:,}"
            )

    def _compare(self, connection: Connection, rows: Sequence[Snapshot]) -> None:
        refs = [Ref(row.kind, row.object_id or "") for row in rows]
        states = load_objects(connection, self.provider.name, set(refs))
        earlier = defaultdict(list)
        for booking in bookings_under(connection, self.provider.name, set(refs)):
            if not booking.dropped:
                earlier[booking.kind, booking.row_id].append(booking)
        for ref, row in zip(refs, rows, strict=True):
            state = states.get(ref)
            # Where the id is not an object's own, only the time tells two rows apart.
            before = [b for b in earlier[ref] if state or b.booked_at == row.changed_at]
            self.changed += bool(before) and not any(_says_the_same(b, row) for b in before)
            if state and row.kind in ON_STATEMENTS and (state.notified_at or state.answered_at):
                self.confirmed += 1
                self.differing += self._differs(state, row)
        if self.complete:
            self.named.update(refs)

    def _differs(self, state: ObjectState, row: Snapshot) -> bool:
        phase = self.provider.phase(row.kind, row.status)
        # The file may tell the outcome of what was still in progress.
        expected = state if state.phase in FINAL else replace(state, phase=phase)
        return contradiction(self.provider, expected, row, phase) is not None

    def _lacking(self, start: datetime, end: datetime) -> int:
        row = bookings.c
        booked = select(row.kind, row.row_id).where(
            of_account(bookings, self.provider.name),
            row.booked_at.between(start, end),
            ~row.dropped,
        )
        with self.desk.db.read() as connection:
            return sum(Ref(*ref) not in self.named for ref in streamed(connection, booked))


def _says_the_same(booking: Booking, row: Snapshot) -> bool:
    amounts = abs(booking.amount) == abs(row.amount or 0) and booking.currency == row.currency
    return amounts and booking.fee_money == fee_in(row.details)
