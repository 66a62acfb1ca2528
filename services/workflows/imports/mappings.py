"""Applies a person's mappings of columns and words, and remembers them for similar files."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

from sqlalchemy import Connection, select

from services.domain.errors import InputError
from services.domain.text import Message, msg
from services.store.facts.batches import OLDEST_FIRST
from services.store.facts.filters import counting
from services.store.rows import insert
from services.store.tables.facts import batches
from services.store.tables.imports import import_mappings
from services.workflows.imports.kinds.base import ImportKind
from services.workflows.imports.options import Words
from services.workflows.imports.reading.cells import Cell, name_key, read_word, shown, tidy
from services.workflows.imports.reading.headers import Header
from services.workflows.imports.reading.rows import FileRow

# A column with more distinct words than this holds no statuses or types.
MAX_WORDS = 60


def word_key(word: str) -> str:
    """A key that ignores case and spacing. It keeps punctuation, as codes 1 and -1 differ."""
    return " ".join(tidy(word).casefold().split())


def merge_words(kind: ImportKind[Any], remembered: Words, given: Words) -> Words:
    """Adds the given mappings to the remembered ones. Mapping a word to itself removes one."""
    merged = {option: dict(words) for option, words in remembered.items()}
    for option, words in given.items():
        if option not in kind.word_columns:
            raise InputError("This import has no {option} words to map.", option=option)
        for theirs, ours in words.items():
            mapped = merged.setdefault(option, {})
            if word_key(theirs) == word_key(ours):
                mapped.pop(word_key(theirs), None)
            elif not ours or kind.knows_word(option, ours):
                mapped[word_key(theirs)] = ours
            else:
                raise InputError(
                    "{theirs} cannot be read as {ours}. Choose one of: {known}.",
                    theirs=shown(theirs),
                    ours=shown(ours),
                    known=", ".join(kind.our_words(option)),
                )
    return {option: words for option, words in merged.items() if words}


def translate_words(row: FileRow, columns: Mapping[str, str], words: Words) -> Message | None:
    """Puts our words in the row's cells. Returns the reason if the row is to be left out."""
    for option, mapped in words.items():
        theirs = row.word(columns[option])
        ours = theirs and mapped.get(word_key(theirs))
        if ours:
            row.cells = row.cells | {columns[option]: ours}
        elif ours is not None:
            column = row.reader.mapping[columns[option]]
            return msg("rows whose {column} is {word}", column=shown(column), word=shown(theirs))
    return None


def distinct_words(rows: Iterable[FileRow], columns: Mapping[str, str]) -> dict[str, list[str]]:
    """For each option, the file's words in the order of their first use."""
    cells: dict[str, dict[Cell, None]] = {option: {} for option in columns}
    for row in rows:
        for option, column in columns.items():
            if column in row.cells and len(cells[option]) < MAX_WORDS:
                cells[option][row.cells[column]] = None
    return {
        option: list({word_key(word): word for word in map(read_word, found)}.values())
        for option, found in cells.items()
    }


def remembered(
    connection: Connection, account: str, source: str, header: Header
) -> tuple[Mapping[str, str], Words]:
    """The mappings of the last import with the same column names that is not withdrawn."""
    query = (
        select(import_mappings.c["columns"], import_mappings.c.words)
        .join_from(batches, import_mappings, import_mappings.c.batch_id == batches.c.id)
        .where(batches.c.account == account, batches.c.source == source, counting())
        .where(import_mappings.c.header == _header_digest(header))
        .order_by(*(column.desc() for column in OLDEST_FIRST))
    )
    columns, words = connection.execute(query.limit(1)).first() or ({}, {})
    return columns, words


def remember(
    connection: Connection, batch_id: str, header: Header, columns: Mapping[str, str], words: Words
) -> None:
    row = {"header": _header_digest(header), "columns": columns, "words": words}
    insert(connection, import_mappings, [{"batch_id": batch_id, **row}])


def _header_digest(header: Header) -> str:
    names = "\n".join(sorted({name_key(name) for name in header.names if name}))
    return sha256(names.encode()).hexdigest()
