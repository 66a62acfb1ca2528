"""6MM's Agent API: authentication and the three queries."""

from collections import OrderedDict
from dataclasses import dataclass, field

import httpx

from services.demo.sandbox.sixmm.objects import Transfer, WalletTransfer
from services.demo.sandbox.sixmm.signing import sign_request
from services.demo.sandbox.stand_in import ApiError
from services.demo.sandbox.wire import Json, decode_object, read_instant
from services.domain.clock import Clock

MISSING, INVALID, OUT_OF_RANGE, NOT_FOUND = 102001, 102002, 102003, 6109
WINDOW_SECONDS = 300
LARGEST_PAGE = 100
CHOICES = {
    "environment": ("PRODUCTION", "SIMULATED"),
    "orderType": ("TRANSFER_IN", "TRANSFER_OUT"),
}


@dataclass
class AgentApi:
    """Orders are keyed by environment and order number."""

    clock: Clock
    transfers: dict[tuple[str, str], Transfer]
    wallet_transfers: dict[tuple[str, str], WalletTransfer]
    _nonces_expire: OrderedDict[str, float] = field(default_factory=OrderedDict)

    def answer(self, request: httpx.Request, agent_code: str, secret: str) -> httpx.Response:
        call = {
            "/v1/agent/query-order": self._query_order,
            "/v1/agent/list-orders": self._list_orders,
            "/v1/agent/wallet-transfer-status": self._wallet_transfer_status,
        }.get(request.url.path)
        if call is None or request.method != "POST":
            return httpx.Response(404, text="Not Found")
        sent = decode_object(request.content) or {}
        params = {name: value for name, value in sent.items() if value not in (None, "")}
        try:
            self._authenticate(params, agent_code, secret)
            for name, choices in CHOICES.items():
                if name in params and params[name] not in choices:
                    raise ApiError(INVALID, f"invalid {name}")
            result = call({"environment": "PRODUCTION"} | params)
        except ApiError as refusal:
            return httpx.Response(200, json={"code": refusal.code, "message": refusal.message})
        return httpx.Response(200, json={"code": 0, "message": "success"} | result)

    def _authenticate(self, params: Json, agent_code: str, secret: str) -> None:
        _require(params, "agentCode", "timestamp", "nonce", "sign")
        if params["agentCode"] != agent_code or params["sign"] != sign_request(secret, params):
            raise ApiError(6001, "invalid signature")
        now, stamp = self.clock().timestamp(), params["timestamp"]
        if not isinstance(stamp, int) or abs(stamp - now) > WINDOW_SECONDS:
            raise ApiError(6002, "timestamp expired")
        nonces = self._nonces_expire
        while nonces and next(iter(nonces.values())) < now:
            nonces.popitem(last=False)
        if str(params["nonce"]) in nonces:
            raise ApiError(6003, "nonce already used")
        nonces[str(params["nonce"])] = stamp + WINDOW_SECONDS

    def _query_order(self, params: Json) -> Json:
        _require(params, "orderNo", "orderType")
        found = self.transfers.get((params["environment"], str(params["orderNo"])))
        if found is None or found.order_type != params["orderType"]:
            raise ApiError(NOT_FOUND, "order not found")
        return {"orderType": found.order_type} | found.as_queried()

    def _wallet_transfer_status(self, params: Json) -> Json:
        _require(params, "agentOrderNo")
        found = self.wallet_transfers.get((params["environment"], str(params["agentOrderNo"])))
        if found is None:
            raise ApiError(NOT_FOUND, "order not found")
        return found.as_queried()

    def _list_orders(self, params: Json) -> Json:
        page, size = params.get("page", 1), params.get("pageSize", 20)
        if not isinstance(page, int) or not isinstance(size, int):
            raise ApiError(INVALID, "page and pageSize must be numbers")
        if page < 1 or not 1 <= size <= LARGEST_PAGE:
            raise ApiError(OUT_OF_RANGE, "page or pageSize is out of range")
        start, end = read_instant(params.get("startTime")), read_instant(params.get("endTime"))
        if ("startTime" in params and not start) or ("endTime" in params and not end):
            raise ApiError(INVALID, "invalid startTime or endTime")
        found = [
            it
            for it in reversed(self.transfers.values())
            if it.environment == params["environment"]
            and params.get("orderType") in (None, it.order_type)
            and params.get("status") in (None, it.status)
            and (start or it.created_at) <= it.created_at <= (end or it.created_at)
        ]
        orders = [it.as_queried() for it in found[(page - 1) * size : page * size]]
        return {"total": len(found), "page": page, "pageSize": size, "orders": orders}


def _require(params: Json, *names: str) -> None:
    for name in names:
        if name not in params:
            raise ApiError(MISSING, f"{name} is required")
