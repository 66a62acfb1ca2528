"""Encrypting the providers' reasons and the Portal log's responses, which 0001 kept in clear.

A text whose body had been erased is dropped. The worker erases those of erased orders. No sealed
row and no exception's fingerprint holds such a text, so those stay as they are.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from services.domain.delivery_log import gist_of
from services.store.compacting import ask_for_compaction
from services.store.keyring import Keyring
from services.store.migrations.triggers import changeable
from services.store.texts import split_reason, text_id

_CHUNK = 2000
_OBJECT = ["object_id", "kind", "account"]
_REASON = ["reason_code", "reason", "details"]
_HAS_REASON = "reason IS NOT NULL OR reason_code IS NOT NULL OR details LIKE '%cancel_reason%'"
_RESPONSE = ["response_id"]

Values = dict[str, Any]


def upgrade() -> None:
    cleaning = _Cleaning(op.get_bind(), context.config.attributes["keyring"], _create_texts())
    for name in ("log_records", "deliveries"):
        op.alter_column(name, "http_response", new_column_name="response_id")
        op.add_column(name, sa.Column("http_status", sa.Integer))
        op.add_column(name, sa.Column("symptom", sa.Text))
    with changeable("events"), changeable("observations"), changeable("log_records"):
        cleaning.reasons("events", ["id"], _if_body_kept("events.id", "received_at"))
        # The pages of a list have no body, and go by their age.
        answered_at = _if_body_kept("observations.body_id", "observed_at")
        said_at = (
            f"CASE WHEN body_id IS NULL THEN {_if_young('observed_at')} ELSE {answered_at} END"
        )
        cleaning.reasons("observations", ["id"], said_at)
        cleaning.responses("log_records", ["id"], _if_young("triggered_at"))
    cleaning.reasons("objects", _OBJECT, "NULL")
    cleaning.responses("deliveries", [*_OBJECT, "slot"], "NULL")
    cleaning.clear_old_values()


def _create_texts() -> sa.Table:
    texts = op.create_table(
        "texts",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("id", "account", "about", "key_id")
        ),
        sa.Column("stored_at", sa.BigInteger, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_texts"),
    )
    op.create_index("texts_id", "texts", ["id"])
    op.create_index("texts_about", "texts", ["about"])
    return texts


def _if_body_kept(body_id: str, time: str) -> str:
    return f"(SELECT {time} FROM bodies WHERE bodies.id = {body_id})"


def _if_young(time: str) -> str:
    return (
        f'CASE WHEN NOT EXISTS (SELECT 1 FROM erased_ages WHERE "before" > {time}) THEN {time} END'
    )


@dataclass
class _Cleaning:
    """`said_at` is SQL for the time of a row's text, and null where the text is not to be kept."""

    connection: sa.Connection
    keyring: Keyring
    texts: sa.Table
    _to_store: dict[str, Values] = field(default_factory=dict)
    # The tables that had text in clear, with the columns that held it.
    _cleaned: dict[str, list[str]] = field(default_factory=dict)

    def reasons(self, table: str, key: list[str], said_at: str) -> None:
        def clean(row: Any) -> Values:
            details = json.loads(row.details or "{}")
            text = "; ".join(filter(None, [details.pop("cancel_reason", None), row.reason]))
            code, reason = split_reason(row.reason_code, text or None)
            return {
                "reason_code": code,
                "reason": self._keep(row, row.object_id or row.request_id or "", reason),
                "details": json.dumps(details, separators=(",", ":")) if details else None,
            }

        self._walk(table, key, _REASON, _HAS_REASON, said_at, clean)

    def responses(self, table: str, key: list[str], said_at: str) -> None:
        def clean(row: Any) -> Values:
            status, symptom = gist_of(row.response_id)
            response_id = self._keep(row, row.object_id, row.response_id)
            return {"response_id": response_id, "http_status": status, "symptom": symptom}

        self._walk(table, key, _RESPONSE, "response_id IS NOT NULL", said_at, clean)

    def clear_old_values(self) -> None:
        if self.connection.dialect.name == "sqlite":
            if self._cleaned:
                ask_for_compaction(self.connection)
            return
        # An update leaves the old row in the table's file. This writes a new file without those
        # rows, and drops the columns' statistics, which hold samples of their values.
        for table, columns in self._cleaned.items():
            changes = (f"ALTER COLUMN {name} TYPE text USING {name} || ''" for name in columns)
            op.execute(f"ALTER TABLE {table} {', '.join(changes)}")

    def _walk(
        self,
        table: str,
        key: list[str],
        columns: list[str],
        condition: str,
        said_at: str,
        clean: Callable[[Any], Values],
    ) -> None:
        keys, last = ", ".join(key), ", ".join(f":{name}" for name in key)
        query = f"SELECT *, {said_at} AS said_at FROM {table} WHERE ({condition})"
        after: Values = {}
        while rows := self._chunk(query + (f" AND ({keys}) > ({last})" * bool(after)), keys, after):
            changes = [clean(row) for row in rows]
            places = [{name: getattr(row, name) for name in key} for row in rows]
            values = ", ".join(f"{name} = :{name}" for name in changes[0])
            self.connection.execute(
                sa.text(f"UPDATE {table} SET {values} WHERE ({keys}) = ({last})"),
                [change | place for change, place in zip(changes, places, strict=True)],
            )
            self._store_texts()
            self._cleaned[table], after = columns, places[-1]

    def _chunk(self, query: str, order: str, after: Values) -> Sequence[Any]:
        chunk = sa.text(f"{query} ORDER BY {order} LIMIT {_CHUNK}")
        return self.connection.execute(chunk, after).all()

    def _keep(self, row: Any, about: str, text: str | None) -> str | None:
        id_ = text_id(self.keyring, row.account, about, text)
        if id_ and text and row.said_at is not None:
            self._to_store[id_] = {
                "id": id_,
                "account": row.account,
                "about": about,
                "key_id": self.keyring.id,
                "stored_at": row.said_at,
                "sealed": self.keyring.seal(text.encode(), id_),
            }
        return id_

    def _store_texts(self) -> None:
        ids = self.texts.c.id
        for id_ in self.connection.scalars(sa.select(ids).where(ids.in_(self._to_store))):
            del self._to_store[id_]
        if self._to_store:
            self.connection.execute(self.texts.insert(), list(self._to_store.values()))
        self._to_store.clear()
