"""The receiver's work, apart from HTTP: judge requests, and commit them in batches."""

import logging
from collections.abc import Sequence
from typing import Any

from services.core.desk import Desk
from services.domain.errors import StoreUnavailable
from services.providers.base import Provider
from services.providers.webhooks import Headers, ReceiptVerdict, Reply
from services.receiver.admission import Arrival, Refusal, admit
from services.receiver.quarantine import Gate, Quarantine, add_counts
from services.receiver.recording import record_arrivals
from services.store.continuity.heartbeat import Heartbeat
from services.store.continuity.restores import last_receipt, remember_receipt
from services.store.continuity.uptime import RECEIVER
from services.store.rows import insert_new
from services.store.tables.work import listening

# Under the 5 s that 6MM waits.
LOCK_WAIT_SECONDS = 4

logger = logging.getLogger(__name__)


class Beat:
    """Asks for a heartbeat to be committed."""


Entry = Arrival | Refusal | Beat


class Inbox:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._heartbeat = Heartbeat(RECEIVER)
        self._quarantine = Quarantine(desk.keyring, desk.settings.receiver.quarantine_megabytes)
        self._remembered = 0
        self.gate = Gate()

    def judge(self, provider: Provider, headers: Headers, content: bytes) -> Entry | None:
        """What to commit; None for a refusal that is only counted."""
        entry = admit(self._desk.accounts.values(), provider, headers, content, self._desk.clock())
        return None if isinstance(entry, Refusal) and not self.gate.keeps(entry) else entry

    def commit(
        self, entries: Sequence[Entry], counts: Sequence[dict[str, Any]]
    ) -> list[ReceiptVerdict]:
        """A verdict for each entry. Whatever was not committed is UNAVAILABLE."""
        try:
            return self._commit(entries, counts)
        except StoreUnavailable as error:
            logger.error("%s", error)
        except Exception:
            if len(entries) > 1:
                # One entry that cannot be stored must not fail those that shared its commit.
                half = len(entries) // 2
                return self.commit(entries[:half], counts) + self.commit(entries[half:], [])
            logger.exception("Could not store a request")
        return [
            ReceiptVerdict.REFUSED if isinstance(e, Refusal) else ReceiptVerdict.UNAVAILABLE
            for e in entries
        ]

    def receive(self, account: str, headers: Headers, content: bytes) -> Reply:
        """One request with a commit of its own, for callers in this process."""
        provider = self._desk.account(account)
        entry = self.judge(provider, {k.lower(): v for k, v in headers.items()}, content)
        verdicts = self.commit([entry] if entry else [], self.gate.take_counts())
        return provider.require_webhooks().reply(verdicts[0] if entry else ReceiptVerdict.REFUSED)

    def beat(self) -> None:
        self.commit([Beat()], self.gate.take_counts())

    def _commit(
        self, entries: Sequence[Entry], counts: Sequence[dict[str, Any]]
    ) -> list[ReceiptVerdict]:
        desk = self._desk
        arrivals = [entry for entry in entries if isinstance(entry, Arrival)]
        newest = 0
        with desk.db.write(LOCK_WAIT_SECONDS, urgent=True) as connection:
            verdicts = iter(record_arrivals(connection, desk.keyring, arrivals))
            self._quarantine.keep(connection, [e for e in entries if isinstance(e, Refusal)])
            add_counts(connection, counts)
            if any(isinstance(entry, Beat) for entry in entries):
                now = desk.clock()
                self._heartbeat.beat(connection, now)
                # Providers' times may have whole seconds only.
                since = now.replace(microsecond=0)
                starts = [{"account": name, "since": since} for name in desk.accounts]
                insert_new(connection, listening, starts)
                newest = last_receipt(connection)
        if newest > self._remembered:
            remember_receipt(desk.db, newest)
            self._remembered = newest
        others = {Refusal: ReceiptVerdict.REFUSED, Beat: ReceiptVerdict.STORED}
        return [others.get(type(entry)) or next(verdicts) for entry in entries]
