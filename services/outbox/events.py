"""Queueing events for `events_url`, in the transaction of the change that they tell of."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from services.domain.objects import Ref
from services.outbox.model import TRIED_FOR, Onward, Target, stable_id
from services.outbox.queueing import queue_messages
from services.rounds import Round
from services.store.bodies import Body, body_values
from services.store.rows import insert_new, inserting
from services.store.tables.facts import bodies
from services.store.tables.onward import announcements


@dataclass(frozen=True, slots=True)
class Event:
    subject: Ref
    type: str
    data: Mapping[str, object]
    key: str
    happened_at: datetime
    chain: str


def announce(round_: Round, subject: Ref, type: str, data: Mapping[str, object], key: str) -> None:
    """One event for each key, ever. Without `events_url` the key is spent and nothing is sent.

    `data` holds JSON values, decimals and times, and no personal data.
    """
    spending = inserting(round_.connection, announcements).on_conflict_do_nothing()
    spent = spending.values(id=_event_id(round_, key)).returning(announcements.c.id)
    if round_.connection.scalar(spent):
        chain = event_chain(round_, *subject)
        queue_events(round_, [Event(subject, type, data, key, round_.now, chain)])


def event_chain(round_: Round, kind: str, id_: str) -> str:
    return stable_id(round_.account, Target.EVENTS, kind, id_)


def queue_events(round_: Round, events: Sequence[Event]) -> None:
    if not round_.provider.settings.events_url:
        return
    messages = [_message(round_, event) for event in events]
    sealed = [
        body_values(round_.desk.keyring, message.id, _body(round_, message.id, event), round_.now)
        for message, event in zip(messages, events, strict=True)
    ]
    insert_new(round_.connection, bodies, sealed)
    queue_messages(round_.connection, messages)


def _event_id(round_: Round, key: str) -> str:
    return "evt_" + stable_id(round_.account, key)


def _message(round_: Round, event: Event) -> Onward:
    id_ = _event_id(round_, event.key)
    order_id, status = event.data.get("order_id"), event.data.get("status")
    return Onward(
        id=id_,
        account=round_.account,
        target=Target.EVENTS,
        event_type=event.type,
        body_id=id_,
        kind=event.subject.kind,
        object_id=event.subject.id,
        order_id=str(order_id) if order_id else None,
        status=str(status) if status else None,
        chain=event.chain,
        queued_at=round_.now,
        due_at=round_.now,
        gives_up_at=round_.now + TRIED_FOR,
    )


def _body(round_: Round, id_: str, event: Event) -> Body:
    settings = round_.provider.settings
    about = {
        "account": round_.account,
        "provider": settings.provider,
        "environment": settings.environment,
        "kind": event.subject.kind,
        "id": event.subject.id,
    }
    payload = {
        "id": id_,
        "type": event.type,
        "timestamp": event.happened_at,
        "data": {**about, **event.data},
    }
    return Body({}, json.dumps(payload, default=_as_text, separators=(",", ":")).encode())


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if isinstance(value, Decimal):
        return f"{value:f}"
    raise TypeError(f"An event cannot carry a {type(value).__name__}")
