"""The bodies of Waffo's answers to inquiries."""

from services.domain.errors import CouldNotCheck
from services.domain.objects import Kind, Lookup, Snapshot
from services.providers.base import Answer
from services.providers.waffo import periods, snapshots
from services.providers.wire import Fields

NOT_FOUND = "A0009"


def read_answer(merchant_id: str, lookup: Lookup, body: bytes) -> Answer:
    envelope = Fields.parse(body)
    if envelope.text("code") == NOT_FOUND:
        return Answer(body, [])
    if lookup.kind == Kind.TOKEN:
        return _token(merchant_id, lookup.value, body, envelope)
    data = envelope.child("data")
    snapshot = read_object(merchant_id, lookup.kind, data)
    named = snapshot.request_id if lookup.by_request else snapshot.object_id
    if named not in {None, lookup.value}:
        raise CouldNotCheck("the answer is about another object")
    if lookup.by_request:
        snapshot.request_id = lookup.value
    else:
        snapshot.object_id = lookup.value
    if lookup.kind != Kind.SUBSCRIPTION:
        return Answer(body, [snapshot])
    listed, mentioned = periods.payments(snapshot.object_id, data)
    return Answer(body, [snapshot, *listed], mentioned)


def _token(merchant_id: str, object_id: str, body: bytes, envelope: Fields) -> Answer:
    """The token that was asked by is not stored, so its record is known by the object's id."""
    if envelope.values.get("data") == []:
        return Answer(body, [])
    records = envelope.children("data")
    for record in records:
        if len(records) == 1 or snapshots.token(record).object_id == object_id:
            snapshot = read_object(merchant_id, Kind.TOKEN, record)
            snapshot.object_id = object_id
            return Answer(body, [snapshot])
    raise CouldNotCheck("the answer is about another object")


def read_object(merchant_id: str, kind: str, data: Fields) -> Snapshot:
    if snapshots.merchant_of(data) not in {None, merchant_id}:
        raise CouldNotCheck("the answer is about another merchant")
    snapshot = snapshots.READERS[kind](data)
    may_lack_status = kind in {Kind.CHARGEBACK, Kind.TOKEN} and snapshot.object_id
    if snapshot.status is None and not may_lack_status:
        raise CouldNotCheck("the answer has no status")
    return snapshot
