"""Sending messages again, at a person's request. Each keeps its id."""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import ColumnElement, select

from services.access.audit import record
from services.deliveries.model import State
from services.desk import Desk
from services.domain.actors import Actor, Role
from services.outbox.model import ONWARD, TRIED_FOR, Target
from services.outbox.pauses import end_pause
from services.outbox.queries import OnwardFilter
from services.store.rows import chunks, of_account
from services.store.subjects import lock_account, mark_stale
from services.store.tables.onward import onward

# Rows in one transaction: the receiver waits for it.
CHUNK = 500


def replay(desk: Desk, actor: Actor, ids: Collection[str]) -> int:
    """Returns how many were queued: not those that a later change has made misleading."""
    actor.require_named(Role.SUPPORT)
    return sum(_replay(desk, actor, [onward.c.id.in_(some)]) for some in chunks(ids, CHUNK))


def replay_failed(desk: Desk, actor: Actor, wanted: OnwardFilter) -> int:
    """Every finally failed message that the filter matches."""
    actor.require_named(Role.SUPPORT)
    return _replay(desk, actor, replace(wanted, state=State.FAILED).conditions())


def _replay(desk: Desk, actor: Actor, conditions: list[ColumnElement[bool]]) -> int:
    total = 0
    for account, provider in desk.accounts.items():
        for target in (target for target in Target if target.url(provider.settings)):
            here = [of_account(onward, account), onward.c.target == target]
            with desk.db.read() as connection:
                query = select(onward.c.id).where(*conditions, *here).order_by(onward.c.number)
                ids = connection.scalars(query).all()
            for some in chunks(ids, CHUNK):
                total += _queue_again(desk, actor, account, target, some)
                desk.db.give_way()
    return total


def _queue_again(desk: Desk, actor: Actor, account: str, target: Target, ids: list[str]) -> int:
    now = desk.clock()
    again = (
        onward.update()
        .where(onward.c.id.in_(ids), ~onward.c.outdated | onward.c.due_at.is_not(None))
        .values(state=State.RETRYING, due_at=now, tries=0, gives_up_at=now + TRIED_FOR)
    )
    with desk.db.write() as connection:
        lock_account(connection, account)
        queued = sorted(connection.scalars(again.returning(onward.c.id)))
        if queued:
            end_pause(connection, account, target)
            mark_stale(connection, account, [ONWARD])
            subject, listed = f"{account} {target}_url", " ".join(queued)
            record(desk, connection, actor, "replay", subject, count=len(queued), messages=listed)
    return len(queued)
