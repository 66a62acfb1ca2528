"""6MM's query API."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from secrets import token_hex

from services.domain.errors import CouldNotCheck, InputError
from services.providers.api import Api, Outage, retrying
from services.providers.base import Answer
from services.providers.sixmm.answers import NOT_FOUND, is_of, read_answer, read_transfer
from services.providers.sixmm.settings import API_URL, SixMMSettings
from services.providers.sixmm.signatures import request_signature
from services.providers.wire import Fields

UNAVAILABLE = {"6902", "6904", "6905"}
LIST_WINDOW = timedelta(days=7)
LIST_PAGE_SIZE = 100
CONTRACT_DIRECTIONS = ("IN", "OUT")
WALLET_DIRECTIONS = frozenset(
    {"PARTNER_TO_FUNDING", "FUNDING_TO_PARTNER", "FUNDING_TO_CONTRACT", "CONTRACT_TO_FUNDING"}
)

Params = dict[str, str | int | None]


@dataclass(frozen=True)
class Client:
    api: Api
    settings: SixMMSettings

    def transfer(self, order_number: str, direction: str | None) -> Answer:
        """Not found only if no query knows it: the direction that we hold may be wrong."""
        questions: list[tuple[bool, str, Params]] = [
            (way == direction, "query-order", {"orderNo": order_number, "orderType": order_type})
            for way, order_type in (("IN", "TRANSFER_IN"), ("OUT", "TRANSFER_OUT"))
        ]
        is_wallet = direction in WALLET_DIRECTIONS
        if direction not in CONTRACT_DIRECTIONS:
            questions.append((is_wallet, "wallet-transfer-status", {"agentOrderNo": order_number}))
        for _, call, params in sorted(questions, key=lambda question: not question[0]):
            body, data = self._ask(call, params)
            if data is not None:
                return read_answer(self.settings.environment, order_number, body)
        return Answer(body, [])

    def transfers(self, start: datetime, end: datetime) -> Iterator[Answer]:
        while start < end:
            # Whether the bounds are inclusive is unknown, so windows overlap.
            yield from self._window(start, min(start + LIST_WINDOW, end))
            start += LIST_WINDOW - timedelta(minutes=1)

    def _window(self, start: datetime, end: datetime) -> Iterator[Answer]:
        times: Params = {"startTime": f"{start:%FT%TZ}", "endTime": f"{end:%FT%TZ}"}
        environment = self.settings.environment
        seen: set[str | None] = set()
        for page in count(1):
            body, data = self._ask(
                "list-orders", times | {"page": page, "pageSize": LIST_PAGE_SIZE}
            )
            total = data and data.text("total")
            if data is None or not total or not total.isdecimal():
                raise CouldNotCheck("the answer is not a list of records")
            records = data.children("orders")
            new = {record.word("orderNo") for record in records} - seen
            seen |= new
            ours = [
                read_transfer(environment, each) for each in records if is_of(environment, each)
            ]
            yield Answer(body, [snapshot for snapshot in ours if snapshot.object_id])
            if len(seen) >= int(total):
                return
            if not new:
                raise CouldNotCheck(
                    "the list gave {n} of {total} records", n=len(seen), total=total
                )

    def _ask(self, call: str, params: Params) -> tuple[bytes, Fields | None]:
        return retrying(lambda: self._call(call, params))

    def _call(self, call: str, params: Params) -> tuple[bytes, Fields | None]:
        url = f"{self.settings.api_url or API_URL}/v1/agent/{call}"
        response = self.api.post(url, lambda: self._signed(params))
        try:
            data = Fields.parse(response.body)
        except InputError:
            raise Outage("the answer is not JSON (HTTP {status})", status=response.status) from None
        code = data.code("code")
        if code == "0" and response.status == 200:
            return response.body, data
        if code == NOT_FOUND and response.status < 500:
            return response.body, None
        failure = Outage if response.status >= 500 or code in UNAVAILABLE else CouldNotCheck
        raise failure(
            "the API answered code {code} (HTTP {status})", code=code, status=response.status
        )

    def _signed(self, params: Params) -> tuple[dict[str, str], bytes]:
        request: Params = params | {
            "agentCode": self.settings.agent_code,
            "environment": self.settings.environment.upper(),
            "timestamp": int(self.api.clock().timestamp()),
            "nonce": token_hex(16),
        }
        request["sign"] = request_signature(self.settings.secrets[0].get_secret_value(), request)
        return {"Content-Type": "application/json"}, json.dumps(request).encode()
