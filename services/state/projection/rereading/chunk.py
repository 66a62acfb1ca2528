"""What the walks through notifications, answers and refusals share."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, select

from services.store.rows import chunks, where_in
from services.store.tables.facts import bodies

CHUNK_ROWS = 500
# A body may have several megabytes.
BODIES_AT_ONCE = 50

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chunk:
    """Bodies that were parsed without a lock, and are yet to be compared with old readings."""

    # The key after which the walk goes on.
    end: str
    is_last: bool
    # This stores the readings that differ. It returns False if a receiver wrote meanwhile, and the
    # chunk must be read again.
    store: Callable[[Connection], bool]


def sealed_bodies(connection: Connection, ids: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """Yields ids and sealed bodies. An erased body is left out, and so keeps its last reading."""
    for some in chunks(ids, BODIES_AT_ONCE):
        for row in where_in(connection, select(*bodies.c["id", "sealed"]), bodies.c.id, some):
            yield row.id, row.sealed


@contextmanager
def keeping_last_reading(body_id: str) -> Iterator[None]:
    """One body that is damaged, or breaks the parser, must not hold up the account."""
    try:
        yield
    except Exception as error:
        # Only the error's type is logged, because its text may quote the body.
        why = type(error).__name__
        logger.error("Body %s could not be read again (%s), and keeps its reading", body_id, why)
