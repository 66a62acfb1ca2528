"""The bodies of 6MM's answers to queries."""

from services.domain.errors import CouldNotCheck
from services.domain.objects import Kind, Snapshot
from services.providers.base import Answer
from services.providers.sixmm.notifications import order
from services.providers.wire import Fields

NOT_FOUND = "6109"


def read_answer(environment: str, order_number: str, body: bytes) -> Answer:
    data = Fields.parse(body)
    if data.text("code") == NOT_FOUND:
        return Answer(body, [])
    snapshot = read_transfer(environment, data)
    if snapshot.object_id != order_number:
        raise CouldNotCheck("the answer is about another object")
    return Answer(body, [snapshot])


def is_of(environment: str, data: Fields) -> bool:
    return data.word("environment") in {None, environment.upper()}


def read_transfer(environment: str, data: Fields) -> Snapshot:
    if not is_of(environment, data):
        raise CouldNotCheck("the answer is about another environment")
    status = data.word("status")
    if status is None:
        raise CouldNotCheck("the answer has no status")
    return order(data, Kind.TRANSFER, status)
