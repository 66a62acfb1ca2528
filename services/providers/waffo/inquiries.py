"""Asking Waffo about one object, listing its chargebacks, and reading its answers."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import ClassVar

from services.domain.errors import CouldNotCheck
from services.domain.objects import Kind, Lookup, Snapshot
from services.providers.api import Api, retrying
from services.providers.inquiries import Answer, Inquiries, Listing
from services.providers.waffo import periods, snapshots
from services.providers.waffo.client import NOT_FOUND, WaffoClient, wire_time
from services.providers.wire import Fields

# Waffo is reported to list at most three months at once. This is less, even across February.
LIST_WINDOW = timedelta(days=85)
LIST_PAGE_SIZE = 100

# For each kind: the path, and the fields that take Waffo's id and the merchant's request id.
INQUIRIES: dict[str, tuple[str, str, str]] = {
    Kind.PAYMENT: ("/order/inquiry", "acquiringOrderId", "paymentRequestId"),
    Kind.REFUND: ("/refund/inquiry", "acquiringRefundOrderId", "refundRequestId"),
    Kind.SUBSCRIPTION: ("/subscription/inquiry", "subscriptionId", "subscriptionRequest"),
    Kind.CHARGEBACK: ("/chargeback/inquiry", "chargebackId", "chargebackId"),
    Kind.PAYOUT: ("/payout/inquiry", "payoutOrderId", "payoutRequestId"),
}


class WaffoInquiries(Inquiries):
    kinds = frozenset(INQUIRIES)
    has_tokens = True
    error_fixes: ClassVar[dict[str, str]] = {
        "A0001": "Waffo does not know api_key. Sandbox and production each have their own.",
        "A0002": "Waffo rejects our signature. It must have the public key of private_key_file, "
        "which `paydesk init --generate-key` prints.",
        "A0003": "Waffo rejects the question's parameters, so the credentials are unproven. "
        "Check api_url.",
        "A0004": "This api_key may not make inquiries. Ask Waffo for the permission.",
    }

    def __init__(self, client: WaffoClient) -> None:
        self._client = client
        self._merchant_id = client.settings.merchant_id

    def inquire(self, api: Api, lookup: Lookup, known: Snapshot | None) -> Answer:
        if lookup.kind == Kind.TOKEN:
            return self._token(api, lookup.value, known.private_id if known else None)
        path, id_field, request_field = INQUIRIES[lookup.kind]
        question: dict[str, object] = {
            request_field if lookup.by_request else id_field: lookup.value
        }
        if lookup.kind == Kind.SUBSCRIPTION:
            question["paymentDetails"] = 1
        if lookup.kind == Kind.CHARGEBACK:
            question["merchantId"] = self._merchant_id
            if known and known.payment_id:
                question["originalOrderId"] = known.payment_id
        body, _ = retrying(lambda: self._client.call(api, path, question))
        return self.read_answer(lookup, body)

    def read_answer(self, lookup: Lookup, body: bytes) -> Answer:
        return _read_answer(self._merchant_id, lookup, body)

    def probe(self, api: Api, reference: str) -> None:
        self.inquire(api, Lookup(Kind.PAYMENT, reference, by_request=True), None)

    def guesses(self, reference: str) -> list[Lookup]:
        # Chargebacks are left out: asking needs the payment's id too, and the list has them all.
        kinds = (Kind.PAYMENT, Kind.REFUND, Kind.SUBSCRIPTION, Kind.PAYOUT)
        lookups = [Lookup(kind, reference, by) for kind in kinds for by in (False, True)]
        return [*lookups, Lookup(Kind.TOKEN, reference)]

    def token_ids(self, body: bytes) -> list[str]:
        envelope = Fields.parse(body)
        places = (envelope, envelope.child("result"), *envelope.children("data"))
        return [token_id for place in places if (token_id := place.text("tokenId"))]

    def _token(self, api: Api, object_id: str, token_id: str | None) -> Answer:
        """Waffo is asked by the token itself. `object_id` is empty for a token that is new."""
        if token_id is None:
            raise CouldNotCheck("a token can only be asked about by its own id")
        merchant = self._merchant_id
        question: dict[str, object] = {
            "merchantInfo": {"merchantId": merchant},
            "tokenId": token_id,
        }
        body, data = retrying(lambda: self._client.call(api, "/tokenization/inquiry", question))
        envelope = Fields.parse(body)
        if data is None or envelope.values.get("data") == []:
            return Answer(body, [])
        for record in envelope.children("data"):
            if record.word("tokenId") == token_id:
                snapshot = _read_object(self._merchant_id, Kind.TOKEN, record)
                snapshot.object_id = object_id or snapshot.object_id
                return Answer(body, [snapshot])
        raise CouldNotCheck("the answer is about another object")


class WaffoListing(Listing):
    kinds = frozenset({Kind.CHARGEBACK})

    def __init__(self, client: WaffoClient) -> None:
        self._client = client
        self._merchant_id = client.settings.merchant_id

    def list_objects(self, api: Api, start: datetime, end: datetime) -> Iterator[Answer]:
        while start < end:
            # Whether the bounds are inclusive is unknown, so windows overlap.
            yield from self._chargeback_window(api, start, min(start + LIST_WINDOW, end))
            start += LIST_WINDOW - timedelta(minutes=1)

    def _chargeback_window(self, api: Api, start: datetime, end: datetime) -> Iterator[Answer]:
        """Whether pages count from 0 or 1 is unknown, so page 0 is tried if any are missing."""
        seen: set[str | None] = set()
        total = 0
        for number in count(1):
            answer, total = self._chargeback_page(api, start, end, number)
            if not (new := {snapshot.object_id for snapshot in answer.snapshots} - seen):
                break
            seen |= new
            yield answer
            if len(seen) >= total:
                return
        if len(seen) < total:
            answer, _ = self._chargeback_page(api, start, end, 0)
            seen |= {snapshot.object_id for snapshot in answer.snapshots}
            yield answer
        if len(seen) < total:
            raise CouldNotCheck("the list gave {n} of {total} records", n=len(seen), total=total)

    def _chargeback_page(
        self, api: Api, start: datetime, end: datetime, number: int
    ) -> tuple[Answer, int]:
        question = {
            "merchantId": self._merchant_id,
            "startTime": wire_time(start),
            "endTime": wire_time(end),
            "pageNum": number,
            "pageSize": LIST_PAGE_SIZE,
        }
        body, data = retrying(lambda: self._client.call(api, "/chargeback/list", question))
        total = data and data.text("total")
        if data is None or not total or not total.isdecimal():
            raise CouldNotCheck("the answer is not a list of records")
        cases = [
            _read_object(self._merchant_id, Kind.CHARGEBACK, record)
            for record in data.children("records")
        ]
        return Answer(body, [case for case in cases if case.object_id]), int(total)


def _read_answer(merchant_id: str, lookup: Lookup, body: bytes) -> Answer:
    envelope = Fields.parse(body)
    if envelope.text("code") == NOT_FOUND:
        return Answer(body, [])
    if lookup.kind == Kind.TOKEN:
        return _read_token(merchant_id, lookup.value, body, envelope)
    data = envelope.child("data")
    snapshot = _read_object(merchant_id, lookup.kind, data)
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


def _read_token(merchant_id: str, object_id: str, body: bytes, envelope: Fields) -> Answer:
    """Finds the token's record by the object's id, because the token itself is not stored."""
    if envelope.values.get("data") == []:
        return Answer(body, [])
    records = envelope.children("data")
    for record in records:
        if len(records) == 1 or snapshots.token(record).object_id == object_id:
            snapshot = _read_object(merchant_id, Kind.TOKEN, record)
            snapshot.object_id = object_id
            return Answer(body, [snapshot])
    raise CouldNotCheck("the answer is about another object")


def _read_object(merchant_id: str, kind: str, data: Fields) -> Snapshot:
    if snapshots.merchant_of(data) not in {None, merchant_id}:
        raise CouldNotCheck("the answer is about another merchant")
    snapshot = snapshots.READERS[kind](data)
    may_lack_status = kind in {Kind.CHARGEBACK, Kind.TOKEN} and snapshot.object_id
    if snapshot.status is None and not may_lack_status:
        raise CouldNotCheck("the answer has no status")
    return snapshot
