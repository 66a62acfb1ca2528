"""What an import or a withdrawal would change, found by deriving it and rolling back.

The worker's own rules give the answer. Each transaction is as short as one of its rounds.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from sqlalchemy import Connection, Table, select

from services.core.desk import Desk
from services.domain.objects import Ref
from services.domain.text import Message, msg
from services.state.cases.sync import sync_cases
from services.state.passes import Pass
from services.state.projection import backlog_size
from services.state.projection.backlog import take_from_backlog
from services.state.projection.scheduler import PASS_SIZE
from services.state.projection.steps import derive
from services.store.facts.batches import Batch, write_marker
from services.store.rows import Values, chunks, insert
from services.store.subjects import ORDER, lock_account
from services.store.tables.work import backlogs
from services.workflows.imports.changes import Changes, read_state

# A person waits for the answer, and the subjects that were tried are kept in memory.
MAX_TRIED = 100_000

# Writes the facts to try.
Change = Callable[[Connection], None]


def try_import(desk: Desk, batch: Batch, table: Table, rows: Iterable[Values]) -> list[Message]:
    def publish(some: list[Values], connection: Connection) -> None:
        labels = {"account": batch.account, "batch_id": batch.id}
        insert(connection, table, [{**row, **labels} for row in some])
        write_marker(connection, batch, row_count)

    trial, row_count = Trial(desk, batch.account), 0
    for chunk in chunks(rows, PASS_SIZE):
        if trial.is_full():
            return trial.effects()
        row_count += len(chunk)
        trial.try_on(partial(publish, chunk), set(map(_subject, chunk)))
    trial.try_on_backlog(partial(publish, []))
    return trial.effects()


def _subject(row: Values) -> Ref:
    return Ref(row["kind"], row["object_id"]) if "kind" in row else Ref(ORDER, row["order_id"])


class _RollBack(Exception):
    pass


class Trial:
    def __init__(self, desk: Desk, account: str) -> None:
        self._desk, self._account = desk, account
        self._changes = Changes()
        self._tried: set[Ref] = set()
        self._given = 0
        self._cut_short = False

    def is_full(self) -> bool:
        """Ask only when there is more to try."""
        self._cut_short = self._given >= MAX_TRIED
        return self._cut_short

    def effects(self) -> list[Message]:
        effects = self._changes.describe()
        if self._cut_short:
            limit = f"{MAX_TRIED:,}"
            return [
                msg("Only the first {count} were tried. More may change.", count=limit),
                *effects,
            ]
        return effects or [msg("No status, amount or exception would change.")]

    def try_on(self, change: Change, subjects: Collection[Ref]) -> None:
        with self._rolled_back() as connection:
            change(connection)
            reviewed = self._derive(connection, subjects) - self._tried
            after = read_state(connection, self._account, reviewed)
        with self._rolled_back() as connection:
            # What the worker has yet to do is not this change's doing.
            if backlog_size(connection):
                self._derive(connection, reviewed)
            before = read_state(connection, self._account, reviewed)
        self._changes.add(before, after)
        self._tried |= reviewed
        self._given += len(subjects)

    def try_on_backlog(self, change: Change) -> None:
        """On the subjects that the worker would take after the change."""
        untried = (subject for subject in self._walk(change) if subject not in self._tried)
        for subjects in chunks(untried, PASS_SIZE):
            if self.is_full():
                return
            self.try_on(change, set(subjects))

    def _walk(self, change: Change) -> Iterator[Ref]:
        """The backlog's place is rolled back too, so it is carried to the next transaction."""
        ours = backlogs.c.account == self._account
        place: list[Values] | None = None
        while place != []:
            with self._rolled_back() as connection:
                connection.execute(backlogs.delete().where(ours))
                change(connection)
                if place:
                    connection.execute(backlogs.delete().where(ours))
                    insert(connection, backlogs, place)
                subjects = take_from_backlog(connection, self._account, PASS_SIZE) or []
                place = [row._asdict() for row in connection.execute(select(backlogs).where(ours))]
            yield from subjects

    def _derive(self, connection: Connection, subjects: Collection[Ref]) -> set[Ref]:
        desk = self._desk
        pass_ = Pass(desk, connection, desk.account(self._account), desk.clock())
        derive(pass_, subjects)
        sync_cases(pass_)
        return pass_.reviewed

    @contextmanager
    def _rolled_back(self) -> Iterator[Connection]:
        with suppress(_RollBack), self._desk.db.write() as connection:
            lock_account(connection, self._account)
            yield connection
            raise _RollBack
        self._desk.db.give_way()
