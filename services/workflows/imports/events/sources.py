"""Reads earlier notifications from JSON Lines, or from a read-only database query."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, exc, make_url

from services.domain.errors import InputError
from services.domain.text import Message, msg
from services.workflows.imports.reading.cells import name_key

FIELDS = ("received_at", "headers", "body")
# This leaves room for a body of 1 MiB in which every character is escaped.
MAX_LINE_BYTES = 8 * 2**20

# A row's position, for error messages, and its fields.
SourceRow = tuple[Message, dict[str, Any]]

_BY_KEY = {name_key(name): name for name in FIELDS}
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


def file_rows(path: Path) -> Iterator[SourceRow]:
    try:
        with path.open("rb") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
                if line.removeprefix(b"\xef\xbb\xbf").strip():
                    place = msg("Line {number}", number=number)
                    values = _json_object(place, line)
                    yield place, _our_fields(place, list(values), list(values.values()))
    except OSError as error:
        raise InputError("Cannot read {path}: {why}.", path=path, why=error.strerror) from None


def database_rows(url: str, query: str) -> Iterator[SourceRow]:
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = URL.create("unknown")
    readers = {"sqlite": _sqlite_rows, "postgresql": _postgresql_rows, "postgres": _postgresql_rows}
    if parsed.get_backend_name() not in readers:
        raise InputError(
            "--database must be sqlite:///FILE or postgresql://USER@HOST/NAME. "
            "From another database, export JSON Lines."
        )
    for number, (names, values) in enumerate(readers[parsed.get_backend_name()](parsed, query), 1):
        place = msg("Row {number}", number=number)
        yield place, _our_fields(place, names, values)


def _json_object(place: Message, line: bytes) -> dict[str, Any]:
    if len(line) == MAX_LINE_BYTES:
        raise InputError("{place} is over the limit of 8 MiB.", place=place)
    try:
        values = json.loads(line.decode("utf-8-sig"), parse_float=Decimal)
    except UnicodeError:
        raise InputError(
            "{place} is not UTF-8 text. Save the file as UTF-8.", place=place
        ) from None
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(
            "{place} is not JSON ({why}). JSON Lines has one whole object on each line.",
            place=place,
            why=getattr(error, "msg", type(error).__name__),
        ) from None
    if not isinstance(values, dict):
        raise InputError(
            "{place} is not a JSON object. JSON Lines has one on each line.", place=place
        )
    return values


def _our_fields(place: Message, names: Sequence[str], values: Sequence[Any]) -> dict[str, Any]:
    fields = {}
    for name, value in zip(names, values, strict=True):
        if ours := _BY_KEY.get(name_key(name[:60])):
            if ours in fields:
                raise InputError("{place} has {field} twice.", place=place, field=repr(ours))
            fields[ours] = value
    return fields


def _sqlite_rows(url: URL, query: str) -> Iterator[tuple[list[str], Sequence[Any]]]:
    address = f"{Path(url.database or '').resolve().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            # Opening it read-only does not stop ATTACH or VACUUM INTO from writing other files.
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            cursor = connection.execute(query)
            names = [column[0] for column in cursor.description or ()]
            yield from ((names, row) for row in cursor)
    except sqlite3.Error as error:
        raise _query_failed(error) from None


def _postgresql_rows(url: URL, query: str) -> Iterator[tuple[list[str], Sequence[Any]]]:
    # psycopg is slow to import, and other commands do not need it on SQLite.
    import psycopg

    address = url.set(drivername="postgresql").render_as_string(hide_password=False)
    try:
        with closing(psycopg.connect(address, connect_timeout=10)) as connection:
            connection.read_only = True
            # A server-side cursor streams rows, and accepts only one SELECT, so nothing can commit.
            with connection.cursor("history") as cursor:
                cursor.execute(query.encode())
                names = [column.name for column in cursor.description or ()]
                yield from ((names, row) for row in cursor)
    except psycopg.Error as error:
        raise _query_failed(error) from None


def _query_failed(error: Exception) -> InputError:
    why = str(error).partition("\n")[0]
    return InputError("The query, which must be one SELECT, failed: {why}.", why=why)
