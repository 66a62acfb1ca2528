"""The Stripe stand-in's account, and how it records, signs and sends events."""

import hmac
import string
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Unpack

import httpx

from services.demo.sandbox.courier import Courier, Notifier
from services.demo.sandbox.provider import ProviderStandIn, Sending
from services.demo.sandbox.stripe.documents import CURRENT_VERSION, Documents
from services.demo.sandbox.stripe.objects import Books, Event, Resource, WebhookEndpoint
from services.demo.sandbox.wire import Json, encode, utc_text
from services.domain.clock import Clock

DAY = 86_400
EVENTS_KEPT = 30 * DAY
# Stripe publishes no intervals. These add up to just under its three days.
LIVE_WAITS = tuple(timedelta(minutes=m) for m in (1, 10, 60, 120, 240, 480, 720, 1200, 1440))
TEST_WAITS = tuple(timedelta(minutes=m) for m in (10, 60, 120))
ID_CHARACTERS = string.ascii_letters + string.digits
THIN_SUFFIX = "thin"


@dataclass(frozen=True)
class EndpointSender:
    """Sends to an endpoint other than paydesk's, which has its own secret."""

    account: "Events"
    endpoint: WebhookEndpoint

    @property
    def retry_waits(self) -> Sequence[timedelta]:
        return self.account.retry_waits

    def headers_for(self, body: bytes) -> dict[str, str]:
        return signed_headers(body, self.endpoint.secrets, self.account.now)

    def accepts(self, answer: httpx.Response) -> bool:
        return answer.is_success


class Events(ProviderStandIn):
    def __init__(
        self,
        clock: Clock,
        merchant_id: str = "acct_1FictionalShop00",
        seed: int = 0,
        *,
        courier: Courier | None = None,
        notify_url: str | None = None,
        livemode: bool = True,
        api_version: str = CURRENT_VERSION,
    ) -> None:
        """`api_version` is the account's default, for events and for requests that name none."""
        # The base class sets `notify_url`, which is kept on this endpoint.
        self.endpoint = WebhookEndpoint(
            id="we_paydesk", created=int(clock().timestamp()), url=None, secrets=[]
        )
        super().__init__(clock, courier, notify_url, f"stripe {merchant_id} {seed}")
        self.merchant_id = merchant_id
        self.livemode = livemode
        self.api_version = api_version
        self.retry_waits = LIVE_WAITS if livemode else TEST_WAITS
        self.books = Books()
        self.books.webhook_endpoints.add(self.endpoint)
        self.rotate_secret()

    @property
    def notify_url(self) -> str | None:
        return self.endpoint.url

    @notify_url.setter
    def notify_url(self, url: str | None) -> None:
        self.endpoint.url = url

    @property
    def now(self) -> int:
        return int(self.clock().timestamp())

    @property
    def secret(self) -> str:
        return self.endpoint.secrets[0]

    def rotate_secret(self, *, keep_old: bool = False) -> str:
        """Returns the new secret. With `keep_old`, both sign until `expire_old_secrets`."""
        with self.lock:
            kept = self.endpoint.secrets if keep_old else []
            self.endpoint.secrets = [self._new_id("whsec"), *kept]
            return self.secret

    def expire_old_secrets(self) -> None:
        self.endpoint.secrets = [self.secret]

    def add_endpoint(self, url: str, enabled_events: Sequence[str] = ("*",)) -> WebhookEndpoint:
        """Another system's endpoint. Its failures also count in `pending_webhooks`."""
        with self.lock:
            endpoint = WebhookEndpoint(
                id=self._new_id("we"),
                created=self.now,
                url=url,
                secrets=[self._new_id("whsec")],
                enabled_events=list(enabled_events),
            )
            return self.books.webhook_endpoints.add(endpoint)

    def disable_endpoint(self) -> None:
        """paydesk's endpoint gets no new events, and the waiting ones are not retried."""
        with self.lock:
            self.endpoint.status = "disabled"
            for notification in self.notifications:
                notification.next_attempt_at = None

    def headers_for(self, body: bytes) -> dict[str, str]:
        return signed_headers(body, self.endpoint.secrets, self.now)

    def accepts(self, answer: httpx.Response) -> bool:
        return answer.is_success

    def documents(self, version: str | None = None) -> Documents:
        return Documents(version or self.api_version, self.livemode, self.now)

    def document(self, item: Resource, version: str | None = None) -> Json:
        """The object or event as the API gives it now. Change it and pass it to `signed`."""
        return self.documents(version).of(item)

    def events_about(self, item: Resource) -> list[Event]:
        return [event for event in self.books.events if event.subject is item]

    def thin_document(self, event: Event) -> Json:
        subject = event.subject
        url = f"/v1/{subject.object}s/{subject.id}"
        return {
            "id": event.id + THIN_SUFFIX,
            "object": "v2.core.event",
            "created": utc_text(datetime.fromtimestamp(event.created, UTC), "milliseconds"),
            "livemode": self.livemode,
            "related_object": {"id": subject.id, "type": subject.object, "url": url},
            "type": f"v1.{event.type}",
        }

    def emit(
        self, type: str, subject: Resource, previous: Json | None = None, **sending: Unpack[Sending]
    ) -> Event:
        """Record an event and queue its deliveries. With `notify=False` it is only listed."""
        if unknown := sending.keys() - Sending.__optional_keys__:
            raise TypeError(f"Unexpected arguments: {sorted(unknown)}")
        with self.lock:
            changes = {"previous_attributes": previous} if previous else {}
            event = Event(
                id=self._new_id("evt"),
                created=self.now,
                type=type,
                subject=subject,
                api_version=self.api_version,
                data=encode({"object": self.document(subject), **changes}),
            )
            events = self.books.events
            events.add(event)
            # Expired events are dropped a day's worth at a time, which keeps this call cheap.
            if events.ordered[0].created < event.created - EVENTS_KEPT - DAY:
                events.drop_before(event.created - EVENTS_KEPT)
            if sending.get("notify", True):
                self._send(event, lose=sending.get("lose", False))
            return event

    def _send(self, event: Event, *, lose: bool) -> None:
        due = [(it, it.url) for it in self.books.webhook_endpoints if it.url and wants(it, event)]
        for endpoint, url in due:
            ours = endpoint is self.endpoint
            sender: Notifier = self if ours else EndpointSender(self, endpoint)
            body = encode(self._payload(event, endpoint, len(due)))
            delivery = self.courier.queue(
                sender, event.type, event.subject.id, url, body, lose=lose and ours
            )
            # A thin event is a separate event, so its delivery does not count for this one.
            if not endpoint.thin:
                event.deliveries.append(delivery)

    def _payload(self, event: Event, endpoint: WebhookEndpoint, pending: int) -> Json:
        if endpoint.thin:
            return self.thin_document(event)
        payload = self.document(event)
        payload["pending_webhooks"] = pending
        if endpoint.api_version:
            payload["api_version"] = endpoint.api_version
            payload["data"]["object"] = self.document(event.subject, endpoint.api_version)
        return payload

    def _new_id(self, prefix: str) -> str:
        return f"{prefix}_{''.join(self._random.choices(ID_CHARACTERS, k=24))}"


def wants(endpoint: WebhookEndpoint, event: Event) -> bool:
    enabled = endpoint.enabled_events
    return endpoint.status == "enabled" and ("*" in enabled or event.type in enabled)


def signed_headers(body: bytes, secrets: Sequence[str], now: int) -> dict[str, str]:
    signed = f"{now}.".encode() + body
    digests = [hmac.new(secret.encode(), signed, "sha256").hexdigest() for secret in secrets]
    return {
        "Content-Type": "application/json; charset=utf-8",
        "Stripe-Signature": ",".join([f"t={now}", *(f"v1={digest}" for digest in digests)]),
    }
