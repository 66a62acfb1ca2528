"""How an account's imported files of one kind rank against each other."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from services.store.batches import OLDEST_FIRST, Source
from services.store.standing import corrected, counting, rows_id
from services.store.tables.facts import batches

_FILES = (
    select(rows_id(), corrected(batches.c.as_of), batches.c.complete_from)
    .add_columns(corrected(batches.c.complete_to), batches.c.shop)
    .where(batches.c.account == bindparam("account"), batches.c.source == bindparam("source"))
    .where(counting())
    .order_by(*OLDEST_FIRST)
)


class Age(NamedTuple):
    """The newer file has the greater one."""

    as_of: datetime
    # Of files exported at the same time, the one imported last holds.
    place: int


class ImportedFiles:
    """Those that count, by the `batch_id` of their rows."""

    def __init__(self, connection: Connection, account: str, source: Source) -> None:
        self.ages: dict[str, Age] = {}
        self._complete: list[tuple[Age, datetime, datetime, str | None]] = []
        found = connection.execute(_FILES, {"account": account, "source": source})
        for place, (batch_id, as_of, start, end, shop) in enumerate(found):
            age = Age(as_of, place)
            self.ages[batch_id] = max(age, self.ages.get(batch_id, age))
            if start:
                self._complete.append((age, start, end, shop))
        self._complete.sort(reverse=True)

    def is_superseded(self, batch_id: str, time: datetime, shop: str | None = None) -> bool:
        """Whether a newer file is complete for the time of this file's row."""
        own = self.ages[batch_id]
        for age, start, end, of_shop in self._complete:
            if age <= own:
                break
            if start <= time <= end and shop == of_shop:
                return True
        return False
