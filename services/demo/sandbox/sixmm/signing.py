"""Computes 6MM's signatures of notifications and of API requests."""

import hmac

from services.demo.sandbox.wire import Json


def sign_webhook(secret: str, timestamp: str, nonce: str, body: bytes) -> str:
    return hmac.new(secret.encode(), f"{timestamp}{nonce}".encode() + body, "sha256").hexdigest()


def sign_request(secret: str, params: Json) -> str:
    text = "&".join(
        f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in sorted(params.items())
        if name != "sign" and value not in (None, "")
    )
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()
