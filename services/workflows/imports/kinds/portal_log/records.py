"""Turns the rows of a delivery log into log records."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import ClassVar
from urllib.parse import urlsplit

from services.core.desk import Desk
from services.domain.actors import Role
from services.domain.delivery_log import LogRecord, gist_of
from services.domain.errors import InputError
from services.domain.objects import Kind
from services.domain.text import Message, msg, storable
from services.providers.base import Provider
from services.store.facts.batches import CHUNK_ROWS, Source
from services.store.facts.erasures import without_erased
from services.store.keyring import Keyring
from services.store.rows import Values, as_values, chunks
from services.store.tables.facts import log_records
from services.store.texts import OutsideText, store_texts, text_id
from services.workflows.imports.kinds.base import ImportKind
from services.workflows.imports.kinds.portal_log.columns import COLUMNS, STATUS_WORDS
from services.workflows.imports.kinds.portal_log.zone_check import ZoneCheck
from services.workflows.imports.reading.cells import Cell, name_key, read_word, shown
from services.workflows.imports.reading.rows import FileRow

MAX_RESPONSE_LENGTH = 300
_MAX_URL_LENGTH = 2000


class PortalLogImport(ImportKind[LogRecord]):
    title = msg("Delivery log")
    source = Source.DELIVERY_LOG
    role = Role.SUPPORT
    table = log_records
    time_columns = ("triggered_at", "next_retry")
    word_columns: ClassVar = {"status": "status", "type": "event_type"}
    columns = COLUMNS

    def __init__(self, provider: Provider) -> None:
        if not self.suits(provider):
            raise InputError("{provider} keeps no delivery log.", provider=provider.title)
        super().__init__(provider)
        self._types = {
            key: event_type
            for event_type in provider.logged_events
            for key in (name_key(event_type), name_key(event_type).removesuffix("notification"))
        }

    @classmethod
    def suits(cls, provider: Provider) -> bool:
        return bool(provider.logged_events)

    def our_words(self, option: str) -> Sequence[str]:
        return list(self.provider.logged_events) if option == "type" else ["SUCCESS", "FAILED"]

    def knows_word(self, option: str, word: str) -> bool:
        return name_key(word) in (self._types if option == "type" else STATUS_WORDS)

    def record(self, row: FileRow) -> LogRecord | Message:
        event_type = row.need("event_type", row.read("event_type", self._event_type))
        succeeded = row.need("status", row.read("status", _succeeded))
        object_id = row.id("order_id")
        if object_id is None and self.provider.logged_events[event_type] == Kind.TOKEN:
            return msg("tokenization rows without an Order ID")
        if not succeeded and "next_retry" not in row.reader.mapping:
            raise row.error(
                "next_retry",
                msg("the file lacks this column, which tells still retrying from finally failed"),
            )
        return LogRecord(
            event_type=event_type,
            object_id=row.need("order_id", object_id),
            succeeded=succeeded,
            triggered_at=row.need("triggered_at", row.time("triggered_at")),
            next_retry_at=row.time("next_retry"),
            notify_url=row.read("notify_url", _public_url),
            http_response=row.read("http_response", _short_response),
        )

    def inspect(
        self, desk: Desk, records: Iterable[LogRecord], notes: list[Message]
    ) -> Iterator[LogRecord]:
        offsets = ZoneCheck(desk, self.provider.name)
        yield from offsets.watch(records)
        if warning := offsets.warning(self.options.timezone or desk.settings.timezone):
            notes.append(warning)

    def values(
        self, keyring: Keyring, as_of: datetime, records: Iterable[LogRecord]
    ) -> Iterator[Values]:
        for record in records:
            response = _response_of(record)
            status, symptom = gist_of(response)
            values = as_values(
                record,
                as_of=as_of,
                kind=self.provider.logged_events[record.event_type],
                notify_url=record.notify_url and _public_url(record.notify_url),
                response_id=text_id(keyring, self.provider.name, record.object_id, response),
                http_status=status,
                symptom=symptom,
            )
            del values["http_response"]
            yield values

    def keep_texts(self, desk: Desk, records: Iterable[LogRecord]) -> Iterator[LogRecord]:
        """Stores the responses, except erased ones: importing a log again must not restore them."""
        for chunk in chunks(records, CHUNK_ROWS):
            responses = [
                OutsideText(self.provider.name, record.object_id, response, record.triggered_at)
                for record in chunk
                if (response := _response_of(record))
            ]
            if responses:
                with desk.db.write() as connection:
                    kept = without_erased(connection, self.provider.name, responses)
                    store_texts(connection, desk.keyring, kept)
            yield from chunk

    def _event_type(self, cell: Cell) -> str:
        if event_type := self._types.get(name_key(read_word(cell))):
            return event_type
        raise InputError(
            "{value} is not one of {known}",
            value=shown(cell),
            known=", ".join(self.provider.logged_events),
        )


def _succeeded(cell: Cell) -> bool:
    outcome = STATUS_WORDS.get(name_key(read_word(cell)))
    if outcome is None:
        raise InputError(
            "{value} is not one of {known}", value=shown(cell), known="SUCCESS, FAILED"
        )
    return outcome


def _public_url(cell: Cell) -> str:
    """Drops the URL's credentials and query, because they may hold secrets."""
    text = str(cell)
    try:
        url = urlsplit(text if "//" in text else f"//{text}")
    except ValueError:
        raise InputError("it is not a URL") from None
    scheme = f"{url.scheme}://" if url.scheme else ""
    return storable(scheme + url.netloc.rpartition("@")[2] + url.path)[:_MAX_URL_LENGTH]


def _response_of(record: LogRecord) -> str | None:
    return record.http_response and _short_response(record.http_response)


def _short_response(cell: Cell) -> str:
    text = " ".join(cell.split()) if isinstance(cell, str) else read_word(cell)
    return storable(text[:MAX_RESPONSE_LENGTH])
