"""Asking 6MM about one transfer, listing its transfers, and reading its answers."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import ClassVar

from services.domain.errors import CouldNotCheck
from services.domain.objects import Kind, Lookup, Snapshot
from services.providers.api import Api
from services.providers.inquiries import Answer, Inquiries, Listing
from services.providers.sixmm.client import NOT_FOUND, Params, SixMMClient
from services.providers.sixmm.notifications import CONTRACT_DIRECTIONS, WALLET_DIRECTIONS, order
from services.providers.wire import Fields

LIST_WINDOW = timedelta(days=7)
LIST_PAGE_SIZE = 100


class SixMMInquiries(Inquiries):
    kinds = frozenset({Kind.TRANSFER})
    error_fixes: ClassVar[dict[str, str]] = {
        "6001": "6MM rejects our signature. Check agent_code, and put the current secret first "
        "in secrets.",
        "6002": "This machine's clock is over 5 minutes from 6MM's. Turn on time synchronisation.",
        "6003": "6MM saw this request twice. Look for a proxy that repeats requests.",
        "6006": "Ask 6MM to allow this machine's outgoing IP address.",
        "6009": "6MM denies this agent access. Check agent_code, then ask 6MM.",
        "6010": "6MM has no site for this agent. Ask 6MM to map one.",
        **dict.fromkeys(
            ("102001", "102002", "102003"),
            "6MM rejects a parameter. Check agent_code and environment.",
        ),
    }

    def __init__(self, client: SixMMClient) -> None:
        self._client = client
        self._environment = client.settings.environment

    def inquire(self, api: Api, lookup: Lookup, known: Snapshot | None) -> Answer:
        """The direction that we hold may be wrong, so "not found" needs every query to say so."""
        order_number, direction = lookup.value, known.direction if known else None
        questions: list[tuple[bool, str, Params]] = [
            (way == direction, "query-order", {"orderNo": order_number, "orderType": order_type})
            for way, order_type in (("IN", "TRANSFER_IN"), ("OUT", "TRANSFER_OUT"))
        ]
        is_wallet = direction in WALLET_DIRECTIONS
        if direction not in CONTRACT_DIRECTIONS:
            questions.append((is_wallet, "wallet-transfer-status", {"agentOrderNo": order_number}))
        for _, call, params in sorted(questions, key=lambda question: not question[0]):
            body, data = self._client.ask(api, call, params)
            if data is not None:
                return self.read_answer(lookup, body)
        return Answer(body, [])

    def read_answer(self, lookup: Lookup, body: bytes) -> Answer:
        data = Fields.parse(body)
        if data.text("code") == NOT_FOUND:
            return Answer(body, [])
        snapshot = _read_transfer(self._environment, data)
        if snapshot.object_id != lookup.value:
            raise CouldNotCheck("the answer is about another object")
        return Answer(body, [snapshot])

    def probe(self, api: Api, reference: str) -> None:
        # Giving a direction skips the wallet query, which an agent without wallets may be denied.
        known = Snapshot(Kind.TRANSFER, reference, direction="IN")
        self.inquire(api, Lookup(Kind.TRANSFER, reference), known)


class SixMMListing(Listing):
    kinds = frozenset({Kind.TRANSFER})

    def __init__(self, client: SixMMClient) -> None:
        self._client = client
        self._environment = client.settings.environment

    def list_objects(self, api: Api, start: datetime, end: datetime) -> Iterator[Answer]:
        while start < end:
            # Whether the bounds are inclusive is unknown, so windows overlap.
            yield from self._window(api, start, min(start + LIST_WINDOW, end))
            start += LIST_WINDOW - timedelta(minutes=1)

    def _window(self, api: Api, start: datetime, end: datetime) -> Iterator[Answer]:
        times: Params = {"startTime": f"{start:%FT%TZ}", "endTime": f"{end:%FT%TZ}"}
        environment = self._environment
        seen: set[str | None] = set()
        for page in count(1):
            body, data = self._client.ask(
                api, "list-orders", times | {"page": page, "pageSize": LIST_PAGE_SIZE}
            )
            total = data and data.text("total")
            if data is None or not total or not total.isdecimal():
                raise CouldNotCheck("the answer is not a list of records")
            records = data.children("orders")
            new = {record.word("orderNo") for record in records} - seen
            seen |= new
            ours = [
                _read_transfer(environment, each) for each in records if _is_of(environment, each)
            ]
            yield Answer(body, [snapshot for snapshot in ours if snapshot.object_id])
            if len(seen) >= int(total):
                return
            if not new:
                raise CouldNotCheck(
                    "the list gave {n} of {total} records", n=len(seen), total=total
                )


def _is_of(environment: str, data: Fields) -> bool:
    return data.word("environment") in {None, environment.upper()}


def _read_transfer(environment: str, data: Fields) -> Snapshot:
    if not _is_of(environment, data):
        raise CouldNotCheck("the answer is about another environment")
    status = data.word("status")
    if status is None:
        raise CouldNotCheck("the answer has no status")
    return order(data, Kind.TRANSFER, status)
