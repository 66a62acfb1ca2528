"""Which rows of the imported statements still stand. A newer file supersedes an older one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from sqlalchemy import Connection, select

from services.domain.provenance import Witness
from services.objects.facts import Facts, Observation
from services.store.batches import Source
from services.store.tables.facts import batches

# When a file was exported, then the order of the imports.
Age = tuple[datetime, str]


@dataclass(frozen=True, slots=True)
class Rows:
    """The rows under one id, in the order of their times."""

    standing: list[Observation]
    # A newer complete file covers their time and does not have them.
    dropped: list[Observation]


@dataclass
class Statements:
    """An account's statement files."""

    connection: Connection
    account: str

    def sift(self, rows: Sequence[Observation], *, several: bool) -> Rows:
        """`several` says that the id may stand for several movements, told apart by time."""
        by_minute: dict[datetime | None, list[Observation]] = {}
        for row in rows:
            minute = time_of(row).replace(second=0, microsecond=0) if several else None
            by_minute.setdefault(minute, []).append(row)
        sifted = Rows([], [])
        for versions in by_minute.values():
            newest = max(map(_age, versions))
            current = [row for row in versions if _age(row) == newest]
            for row in current if several else current[-1:]:
                (sifted.dropped if self._is_dropped(row) else sifted.standing).append(row)
        sifted.standing.sort(key=time_of)
        return sifted

    def _is_dropped(self, row: Observation) -> bool:
        time, age = time_of(row), _age(row)
        return any(newer > age and start <= time <= end for newer, start, end in self._complete)

    @cached_property
    def _complete(self) -> list[tuple[Age, datetime, datetime]]:
        query = select(*batches.c["as_of", "id", "complete_from", "complete_to"]).where(
            batches.c.account == self.account,
            batches.c.source == Source.STATEMENT,
            batches.c.complete_from.is_not(None),
        )
        rows = self.connection.execute(query)
        return [((as_of, id_), start, end) for as_of, id_, start, end in rows]


def take_rows(facts: Facts) -> list[Observation]:
    """Removes the statements' rows from `facts`, and returns them."""
    rows = [seen for seen in facts.observations if seen.source == Witness.STATEMENT]
    if rows:
        facts.observations = [s for s in facts.observations if s.source != Witness.STATEMENT]
    return rows


def give_rows(facts: Facts, rows: Sequence[Observation]) -> None:
    facts.observations = sorted([*facts.observations, *rows], key=lambda seen: seen.asked_at)


def time_of(row: Observation) -> datetime:
    return row.snapshot.changed_at or row.observed_at


def _age(row: Observation) -> Age:
    return row.observed_at, row.batch_id or ""
