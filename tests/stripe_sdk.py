"""Stripe's official SDK, as a client that can reach loopback only."""

from contextlib import contextmanager

import httpx
import requests
import stripe

stripe.enable_telemetry = False


@contextmanager
def sdk_client(url, api_key, **options):
    assert httpx.URL(url).host == "127.0.0.1"
    with requests.Session() as session:
        session.trust_env = False
        yield stripe.StripeClient(
            api_key,
            base_addresses=dict.fromkeys(("api", "connect", "files", "meter_events"), url),
            http_client=stripe.RequestsClient(session=session),
            max_network_retries=0,
            **options,
        )
