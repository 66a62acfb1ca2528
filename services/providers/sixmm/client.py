"""Signed calls to 6MM's query API."""

import json
from dataclasses import dataclass
from secrets import token_hex

from services.domain.errors import CouldNotCheck, InputError
from services.providers.api import Api, Outage, retrying
from services.providers.sixmm.settings import API_URL, SixMMSettings
from services.providers.sixmm.signatures import request_signature
from services.providers.wire import Fields

NOT_FOUND = "6109"
UNAVAILABLE = {"6902", "6904", "6905"}

Params = dict[str, str | int | None]


@dataclass(frozen=True)
class SixMMClient:
    settings: SixMMSettings

    def ask(self, api: Api, call: str, params: Params) -> tuple[bytes, Fields | None]:
        """Returns the answer's body and its fields, or None for "not found"."""
        return retrying(lambda: self._call(api, call, params))

    def _call(self, api: Api, call: str, params: Params) -> tuple[bytes, Fields | None]:
        url = f"{self.settings.api_url or API_URL}/v1/agent/{call}"
        response = api.post(url, lambda: self._signed(api, params))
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

    def _signed(self, api: Api, params: Params) -> tuple[dict[str, str], bytes]:
        request: Params = params | {
            "agentCode": self.settings.agent_code,
            "environment": self.settings.environment.upper(),
            "timestamp": int(api.clock().timestamp()),
            "nonce": token_hex(16),
        }
        request["sign"] = request_signature(self.settings.secrets[0].get_secret_value(), request)
        return {"Content-Type": "application/json"}, json.dumps(request).encode()
