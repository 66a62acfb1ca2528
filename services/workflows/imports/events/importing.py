"""Runs an import of earlier notifications, verifying each as the receiver would."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from tempfile import TemporaryFile
from typing import IO

from services.core.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.errors import InputError
from services.domain.provenance import Origin, Trust
from services.domain.text import Message
from services.providers.base import Provider
from services.providers.webhooks import RefusalReason, Refused
from services.receiver.admission import Arrival, Refusal, admit, check_addressee
from services.store.facts.batches import Source, write_marker
from services.workflows.imports.events.rows import PastRequest, RequestReader
from services.workflows.imports.events.sources import SourceRow
from services.workflows.imports.events.storing import HistoryStore
from services.workflows.imports.options import ImportOptions
from services.workflows.imports.storing import audit_import, new_batch

CHUNK_ROWS = 500
CHUNK_BYTES = 4 * 2**20
REFUSALS_LISTED = 20


@dataclass
class HistoryResult:
    rows: int = 0
    verified: int = 0
    unsigned: int = 0
    # Rows that are stored already: by an earlier import, or by the receiver at the same time.
    known: int = 0
    refused: Counter[str] = field(default_factory=Counter)
    first_refused: list[tuple[Message, str]] = field(default_factory=list)
    # The import's id, or None if nothing was recorded.
    batch_id: str | None = None

    @property
    def stored(self) -> int:
        return self.verified + self.unsigned

    def count(self, arrivals: Sequence[Arrival], new: Sequence[Arrival]) -> None:
        unsigned = sum(arrival.trust is Trust.UNVERIFIED for arrival in new)
        self.unsigned += unsigned
        self.verified += len(new) - unsigned
        self.known += len(arrivals) - len(new)


def import_history(
    desk: Desk,
    actor: Actor,
    account: str,
    rows: Iterable[SourceRow],
    options: ImportOptions,
    on_progress: Callable[[int, int | None], None] = lambda _done, _total: None,
) -> HistoryResult:
    """Reads every row before it stores any. No row counts until all are stored."""
    actor.require_named(Role.FINANCE)
    provider = desk.account(account)
    zone = options.timezone or desk.settings.timezone
    reader = RequestReader(
        provider.require_webhooks().signature_headers, desk.clock(), zone, options.date_order
    )
    outcome, digest = HistoryResult(), sha256()
    # The rows are copied to a file, because a live database might give others on a second read.
    with TemporaryFile() as spool:
        for chunk in _chunks(map(reader.read, rows)):
            _spool(desk, spool, chunk)
            for request in chunk:
                digest.update(repr((request.received_at, request.headers, request.body)).encode())
            outcome.rows += len(chunk)
            on_progress(outcome.rows, None)
        if not outcome.rows:
            raise InputError("There are no rows to import.")
        batch = new_batch(desk, actor, account, Source.HISTORY, digest.hexdigest(), options)
        store = HistoryStore(desk, batch)
        for chunk in _spooled(desk, spool):
            arrivals = _admitted(desk, provider, chunk, outcome)
            outcome.count(arrivals, store.add(arrivals))
            on_progress(outcome.stored + outcome.known + outcome.refused.total(), outcome.rows)
    if outcome.stored or (outcome.known and not store.is_repeat):
        outcome.batch_id = batch.id
        with desk.db.write() as connection:
            write_marker(connection, batch, store.linked)
            refused = outcome.refused.total()
            audit_import(
                desk,
                connection,
                actor,
                batch,
                store.linked,
                unsigned=outcome.unsigned,
                refused=refused,
            )
    return outcome


def _chunks(requests: Iterable[PastRequest]) -> Iterator[list[PastRequest]]:
    chunk: list[PastRequest] = []
    size = 0
    for request in requests:
        chunk.append(request)
        size += len(request.body) + sum(map(len, request.headers.values()))
        if len(chunk) == CHUNK_ROWS or size >= CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _spool(desk: Desk, spool: IO[bytes], chunk: list[PastRequest]) -> None:
    """Encrypts the chunk, as bodies hold personal data. That also makes it safe to unpickle."""
    sealed = desk.keyring.seal(pickle.dumps(chunk), Source.HISTORY)
    try:
        spool.write(len(sealed).to_bytes(8) + sealed)
        spool.flush()
    except OSError as error:
        raise InputError(
            "Cannot write to the temporary folder: {why}.", why=error.strerror
        ) from None


def _spooled(desk: Desk, spool: IO[bytes]) -> Iterator[list[PastRequest]]:
    spool.seek(0)
    while size := int.from_bytes(spool.read(8)):
        yield pickle.loads(desk.keyring.open(spool.read(size), Source.HISTORY))


def _admitted(
    desk: Desk, provider: Provider, chunk: list[PastRequest], outcome: HistoryResult
) -> list[Arrival]:
    """Verifies the requests. Refused ones are not kept, or they would look like a new incident."""
    arrivals = []
    for request in chunk:
        accounts = desk.accounts.values()
        judged = admit(accounts, provider, request.headers, request.body, request.received_at)
        if isinstance(judged, Refusal) and judged.reason is RefusalReason.UNSIGNED:
            judged = _unverified(desk, judged)
        if isinstance(judged, Arrival):
            arrivals.append(replace(judged, origin=Origin.HISTORY))
            continue
        outcome.refused[judged.reason] += 1
        if len(outcome.first_refused) < REFUSALS_LISTED:
            outcome.first_refused.append((request.place, judged.reason))
    return arrivals


def _unverified(desk: Desk, unsigned: Refusal) -> Arrival | Refusal:
    """Gives an unsigned request to the account that its body names, marked as unverified."""
    addressed = unsigned.provider
    notification = addressed.require_webhooks().read(unsigned.body.content)

    def arrival_for(provider: Provider) -> Arrival:
        check_addressee(provider, notification)
        return Arrival(
            provider,
            unsigned.body,
            unsigned.at,
            notification,
            Origin.HISTORY,
            Trust.UNVERIFIED,
            None,
        )

    try:
        return arrival_for(addressed)
    except Refused as refused:
        for other in desk.accounts.values():
            if addressed.require_webhooks().shares_url and type(other) is type(addressed):
                with suppress(Refused):
                    return arrival_for(other)
        return replace(unsigned, reason=refused.reason)
