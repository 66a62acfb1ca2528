"""6MM's signatures: hex HMAC-SHA256, keyed with the API secret."""

import hmac
from collections.abc import Mapping


def notification_signature(secret: str, timestamp: str, nonce: str, body: bytes) -> str:
    return hmac.digest(secret.encode(), (timestamp + nonce).encode() + body, "sha256").hex()


def request_signature(secret: str, params: Mapping[str, str | int | None]) -> str:
    signed = sorted((k, v) for k, v in params.items() if k != "sign" and v not in {None, ""})
    text = "&".join(f"{name}={value}" for name, value in signed)
    return hmac.digest(secret.encode(), text.encode(), "sha256").hex()
