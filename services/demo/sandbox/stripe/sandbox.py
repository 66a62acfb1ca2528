"""The complete Stripe stand-in. It adds the HTTP API to payments, disputes and subscriptions."""

import base64
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import httpx

from services.demo.sandbox.faults import COMMON_KINDS, STRIPE_ONLY, Fault
from services.demo.sandbox.stripe import lists
from services.demo.sandbox.stripe.documents import Documents
from services.demo.sandbox.stripe.events import DAY, EVENTS_KEPT, THIN_SUFFIX
from services.demo.sandbox.stripe.expanding import Expander
from services.demo.sandbox.stripe.keys import ApiKey, masked
from services.demo.sandbox.stripe.objects import Event, Resource
from services.demo.sandbox.stripe.subscriptions import Subscriptions
from services.demo.sandbox.stripe.wire import StripeError, allow_only, as_array, missing, params_of
from services.demo.sandbox.wire import Json, encode

PATH = re.compile(r"/(?:v1/(?P<name>\w+)|v2/core/(?P<thin>events)(?=/))(?:/(?P<id>[^/]+))?")
VERSION = re.compile(r"\d{4}-\d\d-\d\d(\.[a-z]+)?")
IDEMPOTENCY_KEYS_KEPT = DAY
FAULT_ERRORS = {
    "429": StripeError("Request rate limit exceeded.", 429, code="rate_limit"),
    "500": StripeError("An unknown error occurred", 500, type="api_error"),
}


@dataclass(frozen=True)
class SavedAnswer:
    """The first answer to a request with an idempotency key."""

    at: int
    request: tuple[str, Json]
    status: int
    body: bytes


class StripeSandbox(Subscriptions):
    fault_kinds = COMMON_KINDS | STRIPE_ONLY
    # Lists leave out what is younger than this, to try a reader against late arrivals.
    list_lag = timedelta(0)

    @cached_property
    def key(self) -> ApiKey:
        """The account's restricted key. It has every permission until some are removed."""
        mode = "live" if self.livemode else "test"
        return ApiKey(f"rk_{mode}_sandbox{self.merchant_id.removeprefix('acct_')}")

    @property
    def api_key(self) -> str:
        return self.key.value

    @cached_property
    def _saved_answers(self) -> dict[str, SavedAnswer]:
        return {}

    def _answer(self, request: httpx.Request) -> httpx.Response:
        try:
            self._authenticate(request)
            params = params_of(request)
            key = request.headers.get("Idempotency-Key")
            if key and request.method == "POST":
                return self._answer_once(key, request, params)
            return answer(200, encode(self._call(request, params)))
        except StripeError as error:
            return refusal(error)

    def _answer_badly(self, request: httpx.Request, fault: Fault) -> httpx.Response:
        if fault.kind == "cut_off":
            body = self._answer(request).content
            return answer(200, body[: len(body) // 2])
        error = FAULT_ERRORS.get(fault.kind)
        return refusal(error) if error else super()._answer_badly(request, fault)

    def _authenticate(self, request: httpx.Request) -> None:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            given = base64.b64decode(given).decode().partition(":")[0]
        if not given:
            raise StripeError("You did not provide an API key.", 401)
        if given != self.api_key:
            raise StripeError(f"Invalid API Key provided: {masked(given)}", 401)
        if self.key.expired:
            message = f"Expired API Key provided: {masked(given)}"
            raise StripeError(message, 401, code="api_key_expired")

    def _answer_once(self, key: str, request: httpx.Request, params: Json) -> httpx.Response:
        asked = (request.url.path, params)
        saved = self._saved_answers.get(key)
        if saved and saved.at > self.now - IDEMPOTENCY_KEYS_KEPT:
            if saved.request != asked:
                message = "An idempotency key can only be used with its first parameters."
                raise StripeError(message, type="idempotency_error")
            return answer(saved.status, saved.body, {"Idempotent-Replayed": "true"})
        try:
            response = answer(200, encode(self._call(request, params)))
        except StripeError as error:
            # Stripe saves no result for a request that it refuses before carrying it out.
            if error.status != 400 or "param" in error.error:
                raise
            response = refusal(error)
        saved = SavedAnswer(self.now, asked, response.status_code, response.content)
        self._saved_answers[key] = saved
        return response

    def _call(self, request: httpx.Request, params: Json) -> Json:
        version = request.headers.get("Stripe-Version")
        if version and not VERSION.fullmatch(version):
            raise StripeError(f"Invalid Stripe API version: {version}")
        documents = self.documents(version)
        paths = as_array(params.get("expand", {}), "expand")
        params = {name: value for name, value in params.items() if name != "expand"}
        document = self._route(request, params, documents)
        expander = Expander(self.books, documents, self._authorise)
        for path in paths:
            expander.expand(document, path)
        return document

    def _route(self, request: httpx.Request, params: Json, documents: Documents) -> Json:
        method, match = request.method, PATH.fullmatch(request.url.path)
        name, thin, object_id = match.group("name", "thin", "id") if match else ("", None, None)
        writes: dict[tuple[str, str], Callable[[Any, Json], Resource]] = {
            ("POST", "disputes"): self._update_dispute,
            ("POST", "subscriptions"): self._update_subscription,
            ("DELETE", "subscriptions"): self._delete_subscription,
        }
        if method == "GET" and thin and object_id:
            self._authorise("events")
            event = self._retrieve("events", object_id.removesuffix(THIN_SUFFIX))
            assert isinstance(event, Event)
            return self.thin_document(event) | {"snapshot_event": event.id}
        if method == "GET" and name in ("account", "balance") and not object_id:
            self._authorise(name)
            allow_only(params, ())
            return self._account() if name == "account" else self._balance()
        if method == "GET" and name in vars(self.books):
            self._authorise(name)
            if not object_id:
                return self._list(name, params, documents)
            allow_only(params, ())
            return documents.of(self._retrieve(name, object_id))
        if (method, name, object_id) == ("POST", "files", None):
            self._authorise(name, "write")
            return documents.of(self._upload_file(params))
        if object_id and (write := writes.get((method, name))):
            self._authorise(name, "write")
            return documents.of(write(self._retrieve(name, object_id), params))
        raise StripeError(f"Unrecognized request URL ({method}: {request.url.path}).", 404)

    def _authorise(self, name: str, access: str = "read") -> None:
        self.key.authorise(name, access, self.merchant_id)

    def _oldest_kept(self, name: str) -> int:
        return self.now - EVENTS_KEPT if name == "events" else 0

    def _retrieve(self, name: str, object_id: str) -> Resource:
        item = self.books.collection(name).by_id.get(object_id)
        if item is None or item.created < self._oldest_kept(name):
            raise missing(name.removesuffix("s"), object_id)
        return item

    def _list(self, name: str, params: Json, documents: Documents) -> Json:
        newest = self.now - int(self.list_lag.total_seconds())
        visible = range(self._oldest_kept(name), newest + 1)
        items, has_more = lists.page(self.books, name, params, visible)
        data = [documents.of(item) for item in items]
        return {"object": "list", "data": data, "has_more": has_more, "url": f"/v1/{name}"}

    def _account(self) -> Json:
        return {
            "id": self.merchant_id,
            "object": "account",
            "business_profile": {"name": "Fictional Shop"},
            "charges_enabled": True,
            "country": "US",
            "default_currency": self.default_currency,
            "details_submitted": True,
            "payouts_enabled": True,
            "settings": {"dashboard": {"display_name": "Fictional Shop", "timezone": "Etc/UTC"}},
            "type": "standard",
        }

    def _balance(self) -> Json:
        now = self.now
        sums = {"available": Counter[str](), "pending": Counter[str]()}
        for each in self._not_paid_out:
            sums["available" if each.available_on <= now else "pending"][each.currency] += each.net
        funds = {
            state: [{"amount": amount, "currency": code} for code, amount in sorted(totals.items())]
            for state, totals in sums.items()
        }
        return {"object": "balance", "livemode": self.livemode, **funds}


def answer(status: int, body: bytes, headers: dict[str, str] | None = None) -> httpx.Response:
    headers = {"Content-Type": "application/json", **(headers or {})}
    return httpx.Response(status, content=body, headers=headers)


def refusal(error: StripeError) -> httpx.Response:
    return answer(error.status, encode({"error": error.error}))
