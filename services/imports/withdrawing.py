"""Taking an import back. The rows stay in the store, and no longer count."""

from services.access import audit
from services.desk import Desk
from services.domain.actors import Actor
from services.domain.errors import InputError
from services.domain.text import storable
from services.imports.past import PastImport, find_import
from services.store.batches import deriving_changes
from services.store.rows import insert
from services.store.subjects import lock_account
from services.store.tables.imports import withdrawals

LONGEST_REASON = 2000


def withdraw(desk: Desk, actor: Actor, import_id: str, reason: str) -> PastImport:
    """The state follows as the worker, or `catch_up`, derives it."""
    with desk.db.read() as connection:
        past = find_import(connection, import_id)
    actor.require_named(past.role)
    desk.account(past.account)
    reason = storable(reason).strip()
    if not 0 < len(reason) <= LONGEST_REASON:
        raise InputError("Give a reason, of at most {limit} characters.", limit=LONGEST_REASON)
    with desk.db.write() as connection:
        lock_account(connection, past.account)
        if by := find_import(connection, past.id).withdrawn_by:
            raise InputError("{name} has withdrawn this import already.", name=by)
        fact = {"reason": reason, "by": storable(actor.name), "at": desk.clock()}
        with deriving_changes(connection, past.account, past.id, past.file):
            insert(connection, withdrawals, [{"batch_id": past.id, **fact}])
        details = {"id": past.id, "source": past.source, "rows": past.rows, "reason": reason}
        audit.record(desk, connection, actor, "withdraw", past.account, **details)
    return past
