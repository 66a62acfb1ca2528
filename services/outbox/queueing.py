"""Adding messages to the queue."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection, select

from services.outbox.model import Onward
from services.store.rows import as_values, insert, insert_new, where_in
from services.store.tables.onward import onward, onward_totals


def queue_messages(connection: Connection, messages: Sequence[Onward]) -> None:
    """In this order, leaving out any that was ever queued. The account must be locked."""
    new: dict[str, Onward] = {}
    for message in messages:
        new.setdefault(message.id, message)
    for row in list(where_in(connection, select(onward.c.id), onward.c.id, new)):
        del new[row.id]
    insert(connection, onward, [as_values(message) for message in new.values()])
    added = Counter((message.account, message.target) for message in new.values())
    for (account, target), number in added.items():
        lane = {"account": account, "target": target}
        insert_new(connection, onward_totals, [lane | {"messages": 0}])
        total = onward_totals.c.messages + number
        connection.execute(onward_totals.update().filter_by(**lane).values(messages=total))
