"""Waffo's inquiry API."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from services.domain.errors import CouldNotCheck, InputError
from services.domain.objects import Kind, Lookup, Snapshot
from services.providers.api import Api, Outage, Transient, retrying
from services.providers.base import Answer
from services.providers.waffo.answers import NOT_FOUND, read_answer, read_object
from services.providers.waffo.keys import Keys
from services.providers.waffo.settings import API_URLS, WaffoSettings
from services.providers.wire import Fields

OUTCOME_UNKNOWN = "E0001"
# Under the reported limit of three months, even across February.
LIST_WINDOW = timedelta(days=85)
LIST_PAGE_SIZE = 100

# The path, and the fields that take Waffo's id and the merchant's request id.
INQUIRIES: dict[str, tuple[str, str, str]] = {
    Kind.PAYMENT: ("/order/inquiry", "acquiringOrderId", "paymentRequestId"),
    Kind.REFUND: ("/refund/inquiry", "acquiringRefundOrderId", "refundRequestId"),
    Kind.SUBSCRIPTION: ("/subscription/inquiry", "subscriptionId", "subscriptionRequest"),
    Kind.CHARGEBACK: ("/chargeback/inquiry", "chargebackId", "chargebackId"),
    Kind.PAYOUT: ("/payout/inquiry", "payoutOrderId", "payoutRequestId"),
}


@dataclass(frozen=True)
class Client:
    api: Api
    settings: WaffoSettings
    keys: Keys

    def inquire(self, lookup: Lookup, known: Snapshot | None) -> Answer:
        if lookup.kind == Kind.TOKEN:
            return self._token(lookup.value, known.private_id if known else None)
        path, id_field, request_field = INQUIRIES[lookup.kind]
        question: dict[str, object] = {
            request_field if lookup.by_request else id_field: lookup.value
        }
        if lookup.kind == Kind.SUBSCRIPTION:
            question["paymentDetails"] = 1
        if lookup.kind == Kind.CHARGEBACK:
            question["merchantId"] = self.settings.merchant_id
            if known and known.payment_id:
                question["originalOrderId"] = known.payment_id
        body, _ = retrying(lambda: self.call(path, question))
        return read_answer(self.settings.merchant_id, lookup, body)

    def _token(self, object_id: str, token_id: str | None) -> Answer:
        """Asked by the token itself, in plain. `object_id` is empty if it is new to us."""
        if token_id is None:
            raise CouldNotCheck("a token can only be asked about by its own id")
        merchant = self.settings.merchant_id
        question: dict[str, object] = {
            "merchantInfo": {"merchantId": merchant},
            "tokenId": token_id,
        }
        body, data = retrying(lambda: self.call("/tokenization/inquiry", question))
        envelope = Fields.parse(body)
        if data is None or envelope.values.get("data") == []:
            return Answer(body, [])
        for record in envelope.children("data"):
            if record.word("tokenId") == token_id:
                snapshot = self._snapshot(Kind.TOKEN, record)
                snapshot.object_id = object_id or snapshot.object_id
                return Answer(body, [snapshot])
        raise CouldNotCheck("the answer is about another object")

    def chargebacks(self, start: datetime, end: datetime) -> Iterator[Answer]:
        while start < end:
            # Whether the bounds are inclusive is unknown, so windows overlap.
            yield from self._chargeback_window(start, min(start + LIST_WINDOW, end))
            start += LIST_WINDOW - timedelta(minutes=1)

    def _chargeback_window(self, start: datetime, end: datetime) -> Iterator[Answer]:
        """Whether pages count from 0 or 1 is unknown, so page 0 is tried if any are missing."""
        seen: set[str | None] = set()
        total = 0
        for number in count(1):
            answer, total = self._chargeback_page(start, end, number)
            if not (new := {snapshot.object_id for snapshot in answer.snapshots} - seen):
                break
            seen |= new
            yield answer
            if len(seen) >= total:
                return
        if len(seen) < total:
            answer, _ = self._chargeback_page(start, end, 0)
            seen |= {snapshot.object_id for snapshot in answer.snapshots}
            yield answer
        if len(seen) < total:
            raise CouldNotCheck("the list gave {n} of {total} records", n=len(seen), total=total)

    def _chargeback_page(self, start: datetime, end: datetime, number: int) -> tuple[Answer, int]:
        question = {
            "merchantId": self.settings.merchant_id,
            "startTime": wire_time(start),
            "endTime": wire_time(end),
            "pageNum": number,
            "pageSize": LIST_PAGE_SIZE,
        }
        body, data = retrying(lambda: self.call("/chargeback/list", question))
        total = data and data.text("total")
        if data is None or not total or not total.isdecimal():
            raise CouldNotCheck("the answer is not a list of records")
        cases = [self._snapshot(Kind.CHARGEBACK, record) for record in data.children("records")]
        return Answer(body, [case for case in cases if case.object_id]), int(total)

    def _snapshot(self, kind: str, data: Fields) -> Snapshot:
        return read_object(self.settings.merchant_id, kind, data)

    def call(self, path: str, question: dict[str, object]) -> tuple[bytes, Fields | None]:
        """One signed request: the answer's body and `data`, which is None for "not found"."""
        request = json.dumps(question, separators=(",", ":")).encode()
        headers = {
            "Content-Type": "application/json",
            "X-API-KEY": self.settings.api_key.get_secret_value(),
            "X-API-VERSION": "1.0.0",
            "X-SIGNATURE": self.keys.sign(request),
        }
        base = self.settings.api_url or API_URLS[self.settings.environment]
        response = self.api.post(base + path, lambda: (headers, request))
        try:
            envelope = Fields.parse(response.body)
        except InputError:
            raise Outage("the answer is not JSON (HTTP {status})", status=response.status) from None
        signature = response.headers.get("x-signature")
        if signature and not self.keys.signer(response.body, signature):
            raise CouldNotCheck("the answer's signature matches none of provider_key_files")
        code = envelope.code("code")
        if code == "0" and response.status == 200:
            if not signature:
                raise CouldNotCheck("the answer is not signed")
            return response.body, envelope.child("data")
        # Waffo's SDK takes error answers unsigned, so it is not known to sign them.
        if code == NOT_FOUND:
            return response.body, None
        if code == OUTCOME_UNKNOWN:
            raise Transient("the provider does not know the outcome yet (E0001)")
        failure = Outage if response.status >= 500 else CouldNotCheck
        raise failure(
            "the API answered code {code} (HTTP {status})", code=code, status=response.status
        )


def wire_time(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
