"""The Waffo stand-in's protocol: its keys, the API's envelope, and signed notifications."""

from collections.abc import Callable, Sequence

import httpx

from services.demo.sandbox.courier import Courier
from services.demo.sandbox.faults import COMMON_KINDS, WAFFO_ONLY, Fault
from services.demo.sandbox.provider import ProviderStandIn, Sending
from services.demo.sandbox.stand_in import ApiError
from services.demo.sandbox.waffo import webhooks
from services.demo.sandbox.waffo.inquiries import Inquiries, bad_parameter
from services.demo.sandbox.waffo.keys import KeyPair, generated_key
from services.demo.sandbox.waffo.objects import Books
from services.demo.sandbox.wire import Json, decode_object, encode
from services.domain.clock import Clock

Routes = dict[str, Callable[[Json], object]]
SYSTEM_ERRORS = {
    "500": ("C0001", "System error", 500),
    "503": ("C0005", "Payment channel unavailable", 503),
    "E0001": ("E0001", "Unknown status", 500),
}


class Gateway(ProviderStandIn):
    base_path = "/api/v1"
    fault_kinds = COMMON_KINDS | WAFFO_ONLY
    retry_waits = webhooks.RETRY_WAITS

    def __init__(
        self,
        clock: Clock,
        merchant_id: str = "M1000001",
        api_key: str = "sandbox-api-key",
        seed: int = 0,
        *,
        courier: Courier | None = None,
        notify_url: str | None = None,
        keys: Sequence[KeyPair] = (),
        merchant_key: KeyPair | None = None,
        first_page: int = 1,
        max_page_size: int = 50,
    ) -> None:
        """`keys` are Waffo's own, in the order of their use. Missing ones are generated."""
        super().__init__(clock, courier, notify_url, f"waffo {merchant_id} {seed}")
        self.merchant_id = merchant_id
        self.api_key = api_key
        self.merchant_key = merchant_key or generated_key("merchant")
        self.books = Books()
        self.inquiries = Inquiries(self.books, merchant_id, first_page, max_page_size)
        self._given_keys = keys
        self._rotations = 0
        self.key = self.upcoming_key(0)

    @property
    def public_key(self) -> str:
        """Waffo's current key as a merchant configures it."""
        return self.key.public_base64

    @property
    def merchant_private_key(self) -> str:
        return self.merchant_key.private_base64

    def upcoming_key(self, rotations: int = 1) -> KeyPair:
        number = self._rotations + rotations
        given = self._given_keys[number : number + 1]
        return given[0] if given else generated_key(f"waffo {number}")

    def rotate_key(self) -> str:
        """Sign everything with a new key from now on, retries too. Returns its public half."""
        with self.lock:
            self.key = self.upcoming_key()
            self._rotations += 1
            return self.public_key

    def headers_for(self, body: bytes) -> dict[str, str]:
        return webhooks.signed_headers(body, self.key)

    def accepts(self, answer: httpx.Response) -> bool:
        return webhooks.is_success(answer, self.merchant_key)

    def acknowledgement(self) -> httpx.Response:
        """Returns the signed answer that a merchant's working handler gives."""
        headers = webhooks.signed_headers(webhooks.SUCCESS, self.merchant_key)
        return httpx.Response(200, content=webhooks.SUCCESS, headers=headers)

    def portal_log_csv(self) -> str:
        oldest = self.clock() - webhooks.LOG_KEPT
        return webhooks.log_csv([it for it in self.notifications if it.triggered_at >= oldest])

    def _notify(self, event: str, object_id: str, result: Json, sending: Sending) -> None:
        self._queue(event, object_id, {"eventType": event, "result": result}, sending)

    def _new_id(self, prefix: str) -> str:
        return f"{prefix}{self.clock():%Y%m%d}{self._digits(14)}"

    def _new_request_id(self) -> str:
        return f"{self._random.getrandbits(128):032x}"

    def _new_user(self) -> str:
        return f"customer-{self._digits(5)}"

    def _routes(self) -> Routes:
        return {
            "/order/inquiry": self.inquiries.order,
            "/refund/inquiry": self.inquiries.refund,
            "/subscription/inquiry": self.inquiries.subscription,
            "/subscription/change/inquiry": self.inquiries.plan_change,
            "/tokenization/inquiry": self.inquiries.tokens,
            "/payout/inquiry": self.inquiries.payout,
            "/chargeback/inquiry": self.inquiries.chargeback,
            "/chargeback/list": self.inquiries.chargebacks,
        }

    def _answer(self, request: httpx.Request) -> httpx.Response:
        before, _, path = request.url.path.partition(self.base_path)
        call = self._routes().get(path)
        if before or call is None or request.method != "POST":
            return httpx.Response(404, text="Not Found")
        try:
            data = call(self._authenticated_params(request))
        except ApiError as refusal:
            return self._envelope(refusal.code, refusal.message, refusal.status)
        return self._envelope("0", "Success", 200, data)

    def _answer_badly(self, request: httpx.Request, fault: Fault) -> httpx.Response:
        if fault.kind in SYSTEM_ERRORS:
            return self._envelope(*SYSTEM_ERRORS[fault.kind])
        if fault.kind not in ("unsigned", "bad_signature"):
            return super()._answer_badly(request, fault)
        answer = self._answer(request)
        answer.headers.pop("X-SIGNATURE", None)
        if fault.kind == "bad_signature":
            answer.headers["X-SIGNATURE"] = self.key.sign(b"another body")
        return answer

    def _authenticated_params(self, request: httpx.Request) -> Json:
        if request.headers.get("X-API-KEY") != self.api_key:
            raise ApiError("A0001", "Invalid API key", 401)
        if not self.merchant_key.signed(request.content, request.headers.get("X-SIGNATURE", "")):
            raise ApiError("A0002", "Invalid signature", 401)
        params = decode_object(request.content)
        if params is None:
            raise bad_parameter("the body must be a JSON object")
        return params

    def _envelope(
        self, code: str | int, message: str, status: int, data: object = None
    ) -> httpx.Response:
        body = encode({"code": code, "msg": message, "data": data})
        return httpx.Response(status, content=body, headers=self.headers_for(body))
