"""Answers Waffo's read-only API calls."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from dateutil.relativedelta import relativedelta

from services.demo.sandbox.stand_in import ApiError
from services.demo.sandbox.waffo import documents
from services.demo.sandbox.waffo.objects import Books, Record
from services.demo.sandbox.wire import Json, read_instant

R = TypeVar("R", bound=Record)
LONGEST_WINDOW = relativedelta(months=3)


def bad_parameter(reason: str) -> ApiError:
    return ApiError("A0003", f"Parameter validation failed: {reason}")


def not_found() -> ApiError:
    # Waffo documents this code for orders only. The sandbox uses it for every kind of object.
    return ApiError("A0009", "Order not found")


def require(params: Json, *names: str) -> None:
    for name in names:
        if params.get(name) in (None, ""):
            raise bad_parameter(f"{name} is required")


def find(records: Mapping[str, R], params: Json, id_field: str, request_field: str) -> R:
    if record_id := params.get(id_field):
        found = records.get(str(record_id))
    elif request_id := params.get(request_field):
        found = next((each for each in records.values() if each.request_id == request_id), None)
    else:
        raise bad_parameter(f"{id_field} or {request_field} is required")
    if found is None:
        raise not_found()
    return found


@dataclass
class Inquiries:
    books: Books
    merchant_id: str
    # Waffo documents neither of these.
    first_page: int
    max_page_size: int

    def order(self, params: Json) -> Json:
        payment = find(self.books.payments, params, "acquiringOrderId", "paymentRequestId")
        return documents.payment(payment, self.merchant_id)

    def refund(self, params: Json) -> Json:
        refund = find(self.books.refunds, params, "acquiringRefundOrderId", "refundRequestId")
        return documents.refund_inquiry(refund, self.merchant_id)

    def subscription(self, params: Json) -> Json:
        found = find(self.books.subscriptions, params, "subscriptionId", "subscriptionRequest")
        with_periods = params.get("paymentDetails") == 1
        return documents.subscription_inquiry(found, self.merchant_id, with_periods=with_periods)

    def plan_change(self, params: Json) -> Json:
        require(params, "originSubscriptionRequest", "subscriptionRequest")
        wanted = params["originSubscriptionRequest"], params["subscriptionRequest"]
        for change in self.books.changes.values():
            if (change.old.request_id, change.request_id) == wanted:
                return documents.plan_change(change, self.merchant_id)
        raise not_found()

    def tokens(self, params: Json) -> list[Json]:
        merchant = params.get("merchantInfo")
        self.check_merchant(merchant if isinstance(merchant, dict) else {})
        if not (params.get("tokenId") or params.get("merchantUserId")):
            raise bad_parameter("merchantUserId or tokenId is required")
        asked = params.keys() & {"tokenId", "merchantUserId", "tokenRequestId", "tokenType"}
        known = (documents.token_inquiry(it, self.merchant_id) for it in self.books.tokens.values())
        return [it for it in known if all(params[name] in (None, it[name]) for name in asked)]

    def payout(self, params: Json) -> Json:
        payout = find(self.books.payouts, params, "payoutOrderId", "payoutRequestId")
        return documents.payout(payout, self.merchant_id)

    def chargeback(self, params: Json) -> Json:
        self.check_merchant(params)
        # The specification wants both ids, though integrators report that one is enough.
        require(params, "chargebackId", "originalOrderId")
        case = self.books.chargebacks.get(str(params["chargebackId"]))
        if case is None or case.payment.id != params["originalOrderId"]:
            raise not_found()
        return documents.chargeback(case, self.merchant_id)

    def chargebacks(self, params: Json) -> Json:
        self.check_merchant(params)
        page, size = params.get("pageNum"), params.get("pageSize")
        if not isinstance(page, int) or page < self.first_page:
            raise bad_parameter(f"pageNum must be at least {self.first_page}")
        if not isinstance(size, int) or size < 1:
            raise bad_parameter("pageSize must be at least 1")
        size = min(size, self.max_page_size)
        cases = self._listed_chargebacks(params)
        start = (page - self.first_page) * size
        return {
            "records": cases[start : start + size],
            "total": len(cases),
            "size": size,
            "current": page,
            "pages": math.ceil(len(cases) / size),
        }

    def check_merchant(self, params: Json) -> None:
        require(params, "merchantId")
        if params["merchantId"] != self.merchant_id:
            raise ApiError("A0004", "Permission denied", 401)

    def _listed_chargebacks(self, params: Json) -> list[Json]:
        start, end = read_instant(params.get("startTime")), read_instant(params.get("endTime"))
        if start is None or end is None:
            raise bad_parameter("startTime and endTime must be times with a zone")
        if not start <= end <= start + LONGEST_WINDOW:
            raise bad_parameter("endTime must be within 3 months after startTime")
        statuses = params.get("chargebackStatus")
        cases = (
            documents.chargeback(case, self.merchant_id)
            for case in reversed(self.books.chargebacks.values())
            if start <= case.created_at <= end and (not statuses or case.status in statuses)
        )
        return [case for case in cases if params.get("lifeCycle") in (None, case["lifeCycle"])]
