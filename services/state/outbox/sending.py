"""Draining one account's messages for one target. The worker may die at any line."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Event

from sqlalchemy import Connection, exists, select

from services.core.desk import Desk
from services.state.deliveries.model import State
from services.state.outbox.model import ONWARD, Cause, Onward, Target
from services.state.outbox.pauses import (
    PAUSE_AFTER_FAILURES,
    end_pause,
    load_pause,
    note_no_answer,
    note_refusal,
)
from services.state.outbox.posting import Outcome, post
from services.state.outbox.retries import after_attempt
from services.store.facts.bodies import load_body
from services.store.leases import due_and_unleased
from services.store.rows import columns_for, insert
from services.store.subjects import lock_account, mark_stale
from services.store.tables.onward import onward, onward_attempts

# Longer than an attempt takes at worst.
LEASE = timedelta(seconds=60)
MESSAGES_PER_TURN = 100

_COLUMNS = columns_for(onward, Onward)
_NAMES = [column.name for column in _COLUMNS]
_earlier = onward.alias("earlier")
_BEHIND_ANOTHER = exists().where(
    _earlier.c.chain == onward.c.chain,
    _earlier.c.number < onward.c.number,
    _earlier.c.due_at.is_not(None),
)


@dataclass(frozen=True)
class Sender:
    desk: Desk
    account: str
    target: Target

    def turn(self, stop: Event) -> int:
        sent = 0
        while sent < MESSAGES_PER_TURN and not stop.is_set() and self._send_next():
            sent += 1
        return sent

    def _send_next(self) -> bool:
        desk = self.desk
        with desk.db.read() as connection:
            due = self._next_due(connection, desk.clock())
            body = due and load_body(connection, desk.keyring, due[1])
        if due is None:
            return False
        if message := self._lease(due[0]):
            self._record(message, post(desk, message, body or None))
        return True

    def _next_due(self, connection: Connection, now: datetime) -> tuple[str, str] | None:
        """Its id, and its body's."""
        pause = load_pause(connection, self.account, self.target)
        if pause and pause.until > now:
            return None
        order = list(onward.c["due_at", "number"])
        # Every other probe takes the newest, in case it is the oldest ones that hang the shop.
        newest = pause and pause.failures >= PAUSE_AFTER_FAILURES and pause.failures % 2
        query = (
            select(*onward.c["id", "body_id"])
            .filter_by(account=self.account, target=self.target)
            .where(due_and_unleased(onward, now), ~_BEHIND_ANOTHER)
            .order_by(*(column.desc() if newest else column for column in order))
        )
        row = connection.execute(query.limit(1)).first()
        return (row.id, row.body_id) if row else None

    def _lease(self, id_: str) -> Onward | None:
        """None if another worker was faster."""
        with self.desk.db.write() as connection:
            now = self.desk.clock()
            counted = {"attempts": onward.c.attempts + 1, "tries": onward.c.tries + 1}
            taking = onward.update().where(onward.c.id == id_, due_and_unleased(onward, now))
            taking = taking.values(leased_until=now + LEASE, last_attempt_at=now, **counted)
            row = connection.execute(taking.returning(*_COLUMNS)).first()
            if row is None:
                return None
            attempt = {"message_id": id_, "number": row.attempts, "started_at": now}
            insert(connection, onward_attempts, [attempt])
        return Onward(**dict(zip(_NAMES, row, strict=True)))

    def _record(self, message: Onward, outcome: Outcome) -> None:
        with self.desk.db.write() as connection:
            now = self.desk.clock()
            if outcome.cause is Cause.UNREACHABLE:
                # It may change many rows, as a round does.
                lock_account(connection, self.account)
            attempt = onward_attempts.update().filter_by(
                message_id=message.id, number=message.attempts
            )
            ended = {"http_status": outcome.http_status, "failure": outcome.failure}
            connection.execute(attempt.values(ended_at=now, **ended))
            self._settle(connection, message, outcome, now)
            if outcome.cause is Cause.UNREACHABLE:
                note_no_answer(connection, self.account, self.target, now)
            elif outcome.http_status:
                end_pause(connection, self.account, self.target)
            if outcome.cause is Cause.REFUSED:
                note_refusal(connection, message, now)

    def _settle(
        self, connection: Connection, message: Onward, outcome: Outcome, now: datetime
    ) -> None:
        state, due_at = after_attempt(message, outcome.cause, now)
        values = {"state": state, "due_at": due_at, "leased_until": None}
        this = onward.update().filter_by(id=message.id)
        if outcome.cause:
            # Unless its lease ran out and another worker has had it since.
            this = this.filter_by(attempts=message.attempts, state=State.RETRYING)
        if self.target is Target.RELAY and outcome.cause not in {None, Cause.UNREACHABLE}:
            # Providers keep no order either, so a refused notification holds back no other.
            values["chain"] = None
        connection.execute(this.values(cause=outcome.cause, failure=outcome.failure, **values))
        if state is State.FAILED:
            mark_stale(connection, self.account, [ONWARD])
