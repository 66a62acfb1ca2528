"""What each kind of import provides."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import ClassVar, Generic, TypeVar

from sqlalchemy import Table

from services.core.desk import Desk
from services.domain.actors import Role
from services.domain.errors import InputError
from services.domain.text import Message
from services.providers.base import Provider
from services.store.facts.batches import Batch, Source
from services.store.keyring import Keyring
from services.store.rows import Values
from services.workflows.imports.cells import Cell, name_key
from services.workflows.imports.headers import Column, Header
from services.workflows.imports.options import ImportOptions, Words
from services.workflows.imports.reading import Row
from services.workflows.imports.time_columns import with_time_columns
from services.workflows.imports.trial import try_import

R = TypeVar("R")

_ROW_BITS = 24


class ImportKind(ABC, Generic[R]):
    """One instance reads one file for one account."""

    title: ClassVar[Message]
    source: ClassVar[Source]
    role: ClassVar[Role]
    table: ClassVar[Table]
    columns: ClassVar[tuple[Column, ...]]
    time_columns: ClassVar[tuple[str, ...]]
    amount_columns: ClassVar[tuple[str, ...]] = ()
    # Whether a row that equals the one before is the same record, as with a row for each item.
    repeats_rows: ClassVar[bool] = False
    # The columns whose words a person can map, by the option's name: "status" or "type".
    word_columns: ClassVar[Mapping[str, str]] = {}

    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        # The mappings in force, by `word_key`. Rows reach `record` with them applied.
        self.words: Words = {}
        self.options = ImportOptions()

    @classmethod
    def suits(cls, provider: Provider) -> bool:
        return True

    @classmethod
    def all_columns(cls) -> list[Column]:
        return with_time_columns(cls.columns, cls.time_columns)

    def check_columns(
        self, header: Header, mapping: Mapping[str, str], options: ImportOptions
    ) -> None:
        if (
            self.amount_columns
            and "amount" in mapping
            and not ("currency" in mapping or options.currency)
        ):
            raise InputError(
                "The file has no currency column. Enter the currency "
                "(on the command line, --currency JPY)."
            )

    def our_words(self, option: str) -> Sequence[str]:
        """What a person is offered as the meaning of a file's own word."""
        return ()

    def knows_word(self, option: str, word: str) -> bool:
        """Whether `record` understands the word with no mapping."""
        return name_key(word) in map(name_key, self.our_words(option))

    def inspect(self, desk: Desk, records: Iterable[R], notes: list[Message]) -> Iterator[R]:
        """Passes the records on, and adds to `notes` what a person should know of them."""
        return iter(records)

    def effects(self, desk: Desk, batch: Batch, records: Iterable[R]) -> list[Message]:
        """What importing would change, for the preview. Read `records` once, in chunks."""
        return try_import(desk, batch, self.table, self.values(desk.keyring, batch.as_of, records))

    def keep_texts(self, desk: Desk, records: Iterable[R]) -> Iterator[R]:
        """Passes the records on, after storing any free text that `values` gives an id for."""
        return iter(records)

    def fill_in(self, row: Row, above: Mapping[str, Cell]) -> None:
        """Completes a row that leaves out what the row above has said."""
        return

    @abstractmethod
    def record(self, row: Row) -> R | Message:
        """The row's record, or why such a row is left out."""

    def terms(self, record: R) -> tuple[str, Hashable] | None:
        """What the record is about, and the values that every row about that must share."""
        return None

    @abstractmethod
    def values(self, keyring: Keyring, as_of: datetime, records: Iterable[R]) -> Iterator[Values]:
        """The table's rows."""


class Agreement:
    """Finds two rows that contradict each other, keeping one number for each subject."""

    def __init__(self) -> None:
        self._first: dict[str, int] = {}

    def check(self, row: int, subject: str, terms: Hashable) -> None:
        mark = hash(terms)
        first = self._first.setdefault(subject, mark << _ROW_BITS | row)
        if first >> _ROW_BITS != mark:
            raise InputError(
                "Rows {first} and {second} are both about {subject}, but disagree on its status, "
                "amount or currency.",
                first=first % (1 << _ROW_BITS),
                second=row,
                subject=repr(subject),
            )
