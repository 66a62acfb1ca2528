"""Picks the statement rows that still count. A newer file supersedes an older one.

Rows that the provider's API has listed belong to no file. They all count, and supersede any file's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from sqlalchemy import Connection

from services.domain.provenance import StatusSource
from services.domain.spans import Spans
from services.providers.lists import STATEMENT
from services.state.coverage.lists import load_listed
from services.state.objects.facts import Facts, Observation
from services.store.facts.batches import BatchAge, ImportedFiles, Source

_LISTED_AGE = BatchAge(datetime.max.replace(tzinfo=UTC), 0)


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
        if listed := [row for row in rows if row.batch_id is None]:
            return Rows(sorted(listed, key=time_of), [])
        by_minute: dict[datetime | None, list[Observation]] = {}
        # On PostgreSQL, a file may be replaced between the reading of its rows and of the files.
        for row in (row for row in rows if row.batch_id in self._files.ages):
            minute = time_of(row).replace(second=0, microsecond=0) if several else None
            by_minute.setdefault(minute, []).append(row)
        sifted = Rows([], [])
        for versions in by_minute.values():
            newest = max(map(self.age, versions))
            current = [row for row in versions if self.age(row) == newest]
            for row in current if several else current[-1:]:
                (sifted.dropped if self._is_dropped(row) else sifted.standing).append(row)
        sifted.standing.sort(key=time_of)
        return sifted

    def _is_dropped(self, row: Observation) -> bool:
        at = time_of(row)
        return self._files.is_superseded(row.batch_id or "", at) or self._listed.covers(at)

    def age(self, row: Observation) -> BatchAge:
        return self._files.ages[row.batch_id] if row.batch_id else _LISTED_AGE

    @cached_property
    def _listed(self) -> Spans:
        return load_listed(self.connection, self.account).spans(STATEMENT)

    @cached_property
    def _files(self) -> ImportedFiles:
        return ImportedFiles(self.connection, self.account, Source.STATEMENT)


def take_rows(facts: Facts) -> list[Observation]:
    """Removes the statements' rows from `facts`, and returns them."""
    rows = [seen for seen in facts.observations if seen.source == StatusSource.STATEMENT]
    if rows:
        facts.observations = [s for s in facts.observations if s.source != StatusSource.STATEMENT]
    return rows


def give_rows(facts: Facts, rows: Sequence[Observation]) -> None:
    facts.observations = sorted([*facts.observations, *rows], key=lambda seen: seen.asked_at)


def time_of(row: Observation) -> datetime:
    return row.snapshot.changed_at or row.observed_at
