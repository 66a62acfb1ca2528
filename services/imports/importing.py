"""One import: check the whole file, then read it again into the store."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Generic

from sqlalchemy import Connection

from services.desk import Desk
from services.domain.actors import Actor
from services.domain.text import Message, msg
from services.imports import mappings
from services.imports.cells import Unsettled
from services.imports.files import Content, content_digest
from services.imports.headers import check_mapping, find_header, map_columns
from services.imports.kinds import Agreement, ImportKind, R
from services.imports.options import ImportOptions
from services.imports.orders import Orders
from services.imports.portal_log import PortalLog
from services.imports.reading import Reader
from services.imports.statements import Statement
from services.imports.storing import new_batch, publish
from services.store.batches import Batch, is_published

KINDS: tuple[type[ImportKind[Any]], ...] = (Orders, PortalLog, Statement)
PREVIEW_ROWS = 100
_PROGRESS_ROWS = 5000

# Rows done, and of how many: None while the file is being checked.
Progress = Callable[[int, int | None], None]


@dataclass
class Preview(Generic[R]):
    """A file that can be imported."""

    count: int = 0
    first: list[R] = field(default_factory=list)
    # What was left out, and why.
    notes: list[Message] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    batch: Batch
    # None if the same file had been imported with the same options.
    count: int | None
    notes: list[Message]


class FileImport(Generic[R]):
    """Reads the header at once, so that a person can correct `mapping` before the rest is read."""

    def __init__(
        self,
        desk: Desk,
        actor: Actor,
        kind: type[ImportKind[R]],
        account: str,
        content: Content,
        options: ImportOptions | None = None,
    ) -> None:
        actor.require(kind.role)
        self.desk, self.actor, self.account, self.content = desk, actor, account, content
        self.kind = kind(desk.account(account))
        self.options = options = options or ImportOptions()
        self.header = find_header(content, kind.columns, options)
        with desk.db.read() as connection:
            earlier = mappings.remembered(connection, account, kind.source, self.header)
        self._chosen = {**earlier, **options.columns}
        self.mapping = map_columns(self.header, kind.columns, self._chosen)
        zone = options.timezone or desk.settings.timezone
        self.options = replace(options, timezone=zone)
        self._reader = Reader(self.header, self.mapping, kind.time_columns, options, zone)

    def preview(self, progress: Progress | None = None) -> Preview[R]:
        """Checks every row, and writes nothing."""
        self._batch("")
        self.kind.check_columns(self.header, self.mapping, self.options)
        check_mapping(self.header, self.kind.columns, self.mapping)
        try:
            return self._check(progress)
        except Unsettled:
            self._reader.survey(self.kind.amount_columns)
            return self._check(progress)

    def run(self, progress: Progress | None = None) -> Outcome:
        self.actor.require_named(self.kind.role)
        batch = self._batch(self._digest())
        with self.desk.db.read() as connection:
            if is_published(connection, batch):
                return Outcome(batch, None, [])
        checked = self.preview(progress)
        records = (record for _, record in self._records(Counter(), progress, checked.count))
        rows = self.kind.values(self.desk.keyring, batch.as_of, records)
        count = publish(self.desk, self.actor, batch, self.kind.table, rows, self._remember)
        return Outcome(batch, count, checked.notes)

    def _check(self, progress: Progress | None) -> Preview[R]:
        preview: Preview[R] = Preview()
        agreement, left_out = Agreement(), Counter[str]()
        for number, record in self._records(left_out, progress, None):
            if terms := self.kind.terms(record):
                agreement.check(number, *terms)
            preview.count += 1
            if preview.count <= PREVIEW_ROWS:
                preview.first.append(record)
        preview.notes = [
            msg("Left out: {what} ({count}).", what=Message(what), count=count)
            for what, count in left_out.items()
        ]
        return preview

    def _records(
        self, left_out: Counter[str], progress: Progress | None, total: int | None
    ) -> Iterator[tuple[int, R]]:
        previous, done = None, 0
        for row in self._reader.rows():
            record = self.kind.record(row)
            if isinstance(record, Message):
                left_out[record.template] += 1
            # An export with a row for each item repeats the order.
            elif record != previous:
                yield row.number, record
                previous, done = record, done + 1
                if progress and done % _PROGRESS_ROWS == 0:
                    progress(done, total)

    def _batch(self, digest: str) -> Batch:
        return new_batch(
            self.desk, self.actor, self.account, self.kind.source, digest, self.options
        )

    def _digest(self) -> str:
        """The same whether the mapping was given, remembered or recognised."""
        options = self.options
        times = (options.as_of, options.complete_from, options.complete_to)
        parts = (
            content_digest(self.content),
            sorted(self.mapping.items()),
            [time and time.timestamp() for time in times],
            self._reader.currency,
            self.header.grid.sheet,
            [
                str(o)
                for o in (options.encoding, options.date_order, options.decimal, options.timezone)
            ],
        )
        return sha256(repr(parts).encode()).hexdigest()

    def _remember(self, connection: Connection) -> None:
        mappings.remember(connection, self.account, self.kind.source, self.header, self._chosen)
