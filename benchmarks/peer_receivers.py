"""The receivers that paydesk's is compared with: `python -m ... NAME PORT STORE_URL`.

Those that store do the least a merchant could: one row and one durable commit a request.
"""

import json
import sys
from base64 import b64decode
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_der_public_key
from fastapi import FastAPI
from sqlalchemy import Column, MetaData, Table, Text
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from waffo.core.webhook_handler import SignedWebhookResponse, WebhookHandler
from waffo.types.config import WaffoConfig

from benchmarks.merchant import ACCOUNT, API_KEY, MERCHANT_ID
from benchmarks.peer_store import durable_engine

PATH = f"/webhooks/{ACCOUNT}"

notifications = Table(
    "peer_notifications",
    MetaData(),
    Column("id", Text, primary_key=True),
    Column("body", Text),
)


class CachingHandler(WebhookHandler):
    """The SDK parses both keys and signs its answer for every request. This does each once."""

    def __init__(self, config: WaffoConfig) -> None:
        super().__init__(config)
        self._key: Any = load_der_public_key(b64decode(config.waffo_public_key))
        self._success = super().build_success_response()

    def verify_signature(self, body: str, signature: str) -> bool:
        self._key.verify(b64decode(signature), body.encode(), PKCS1v15(), SHA256())
        return True

    def build_success_response(self) -> SignedWebhookResponse:
        return self._success


def with_sdk(handler: WebhookHandler, store_url: str) -> FastAPI:
    engine = durable_engine(store_url)
    notifications.create(engine)

    def store(notification: dict[str, Any]) -> None:
        row = {"id": notification["result"]["acquiringOrderId"], "body": json.dumps(notification)}
        with engine.begin() as connection:
            connection.execute(notifications.insert(), row)

    handler.on_payment(store)
    app = FastAPI()

    @app.post(PATH)
    async def webhook(request: Request) -> Response:
        body = (await request.body()).decode()
        result = handler.handle_webhook(body, request.headers["x-signature"])
        return _answer(result.response_body, result.response_signature)

    return app


def verifying_only(config: WaffoConfig) -> Starlette:
    key: Any = load_der_public_key(b64decode(config.waffo_public_key))
    success = WebhookHandler(config).build_success_response()
    padding, hash_ = PKCS1v15(), SHA256()

    async def webhook(request: Request) -> Response:
        key.verify(b64decode(request.headers["x-signature"]), await request.body(), padding, hash_)
        return _answer(success.body, success.signature)

    return Starlette(routes=[Route(PATH, webhook, methods=["POST"])])


def _answer(body: str, signature: str) -> Response:
    return Response(body, 200, {"X-SIGNATURE": signature}, "application/json")


def main(name: str, port: str, store_url: str) -> None:
    # Only the webhook handler is made from it, and that calls nobody.
    config = WaffoConfig(
        api_key=API_KEY,
        private_key=Path("merchant.key").read_text(),
        waffo_public_key=Path("waffo.pub").read_text(),
        environment="SANDBOX",
        merchant_id=MERCHANT_ID,
    )
    apps: dict[str, Callable[[], Starlette]] = {
        "sdk": lambda: with_sdk(WebhookHandler(config), store_url),
        "cached": lambda: with_sdk(CachingHandler(config), store_url),
        "ceiling": lambda: verifying_only(config),
    }
    uvicorn.run(
        apps[name](),
        port=int(port),
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        access_log=False,
        # The slowest peer keeps connections waiting for longer than the default allows.
        timeout_keep_alive=60,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
