"""Stripe's lists of objects and of events."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from services.domain.errors import CouldNotCheck, InputError
from services.domain.objects import BalanceEntry, Kind, Lookup
from services.domain.text import Message, msg
from services.providers.api import Api, Params
from services.providers.inquiries import Answer, Inquiries
from services.providers.lists import (
    STATEMENT,
    EventFeed,
    ListedEvent,
    ListedObject,
    ListPage,
    ObjectList,
    refusal,
)
from services.providers.stripe.balance import read_transaction
from services.providers.stripe.client import Fetched, StripeClient, expanding
from services.providers.stripe.context import Context
from services.providers.stripe.events import READERS
from services.providers.stripe.invoices import payments_of
from services.providers.stripe.values import time_of
from services.providers.wire import Fields

# Stripe is younger than this.
_ALWAYS = timedelta(days=30 * 365)
# A subscription that ended longer ago than this is of no use to a desk that begins today.
_ENDED_LATELY = timedelta(days=91)
# Stripe gives up on a delivery after three days when live, and after a few hours in a sandbox.
_RETRIED_FOR = {"production": timedelta(days=2), "test": timedelta(hours=1)}


@dataclass(frozen=True, slots=True)
class _Entry:
    """One object on a page."""

    data: Fields
    body: bytes
    created_at: datetime


def object_lists(client: StripeClient, inquiries: Inquiries) -> tuple[ObjectList, ...]:
    """In the order of loading: deadlines first, and payments after all that explains them."""
    read = _Readers(inquiries, Context(client.settings.order_id_field))
    return (
        _StripeList(
            client,
            Kind.CHARGEBACK,
            msg("Disputes"),
            "disputes",
            read.whole,
            looks_back=timedelta(days=90),
        ),
        _StripeList(
            client,
            Kind.REFUND,
            msg("Refunds"),
            "refunds",
            read.whole,
            expanding("data.balance_transaction", "data.failure_balance_transaction"),
        ),
        _StripeList(
            client,
            Kind.SUBSCRIPTION,
            msg("Subscriptions"),
            "subscriptions",
            read.subscription,
            [("status", "all")],
            looks_back=_ALWAYS,
            optional=True,
        ),
        _StripeList(
            client,
            "invoice",
            msg("Invoices"),
            "invoices",
            read.invoice,
            expanding("data.payments"),
            optional=True,
            ties_payments=True,
        ),
        # Charges are listed, not PaymentIntents, because an old PaymentIntent can be paid today.
        _StripeList(
            client,
            Kind.PAYMENT,
            msg("Payments"),
            "charges",
            read.charge,
            expanding("data.payment_intent", "data.balance_transaction"),
        ),
        _StripeList(client, BalanceEntry.SETTLEMENT, msg("Payouts"), "payouts", read.whole),
        _StripeList(
            client,
            STATEMENT,
            msg("Balance transactions"),
            "balance_transactions",
            read.transaction,
            expanding("data.source"),
        ),
    )


@dataclass(frozen=True)
class _Readers:
    inquiries: Inquiries
    context: Context

    def whole(self, _api: Api, entry: _Entry) -> ListedObject:
        read = READERS.get(entry.data.text("object") or "")
        snapshot = read(entry.data, self.context) if read else None
        if snapshot is None or snapshot.status is None:
            raise InputError("the answer has no status")
        return ListedObject(entry.created_at, answer=Answer(entry.body, [snapshot]))

    def charge(self, api: Api, entry: _Entry) -> ListedObject:
        """A charge alone may be an old decline, so it counts only with its PaymentIntent."""
        intent_id = entry.data.text("payment_intent")
        if intent_id is None:
            return self.whole(api, entry)
        answer = self.inquiries.inquire(api, Lookup(Kind.PAYMENT, intent_id), None)
        if not answer.snapshots:
            raise InputError("its PaymentIntent is not found")
        return ListedObject(entry.created_at, answer=answer)

    def subscription(self, api: Api, entry: _Entry) -> ListedObject:
        ended_at = time_of(entry.data, "ended_at")
        if ended_at and ended_at < api.clock() - _ENDED_LATELY:
            return ListedObject(entry.created_at)
        return self.whole(api, entry)

    def invoice(self, _api: Api, entry: _Entry) -> ListedObject:
        """Only its payments' ties are kept. An inquiry about the subscription stores the rest."""
        mentions = payments_of(entry.data, self.context)
        return ListedObject(entry.created_at, answer=Answer(b"", [], mentions))

    def transaction(self, _api: Api, entry: _Entry) -> ListedObject:
        return ListedObject(entry.created_at, rows=read_transaction(entry.data, self.context))


@dataclass
class _StripeList(ObjectList):
    client: StripeClient
    name: str
    title: Message
    path: str
    read: Callable[[Api, _Entry], ListedObject]
    params: Params = ()
    looks_back: timedelta = timedelta(0)
    optional: bool = False
    ties_payments: bool = False

    def page(
        self, api: Api, start: datetime, end: datetime | None, cursor: str | None
    ) -> ListPage[ListedObject]:
        params = [*self.params, *_created(start, end)]
        entries, following = _page(self.client, api, self.path, params, cursor)
        return ListPage([self._read(api, entry) for entry in entries], following)

    def _read(self, api: Api, entry: _Entry) -> ListedObject:
        try:
            return self.read(api, entry)
        except InputError as error:
            id_ = entry.data.code("id")
            problem = msg("{id} cannot be read: {why}", id=id_, why=error.message)
            return ListedObject(entry.created_at, problem)


class StripeFeed(EventFeed):
    kept_for = timedelta(days=30)

    def __init__(self, client: StripeClient) -> None:
        self._client = client

    def page(
        self, api: Api, start: datetime, end: datetime | None, cursor: str | None
    ) -> ListPage[ListedEvent]:
        entries, following = _page(self._client, api, "events", _created(start, end), cursor)
        given_up = self._given_up(api, entries)
        events = [
            ListedEvent(
                entry.created_at,
                body=entry.body,
                is_owed=_is_pending(entry) or entry.data.text("id") in given_up,
            )
            for entry in entries
        ]
        return ListPage(events, following)

    def _given_up(self, api: Api, entries: list[_Entry]) -> set[str | None]:
        """Stripe does not say that `pending_webhooks` still counts a delivery after its last try.

        Its filter `delivery_success` does, so that is asked about events that are old enough.
        """
        before = api.clock() - _RETRIED_FOR[self._client.settings.environment]
        times = [e.created_at for e in entries if e.created_at < before and not _is_pending(e)]
        if not times:
            return set()
        params = [("delivery_success", "false"), *_created(min(times), max(times))]
        pages = self._client.pages(api, "events", params)
        return {event.text("id") for page in pages for event in page.items}


def _is_pending(event: _Entry) -> bool:
    return event.data.text("pending_webhooks") not in {None, "0"}


def _created(start: datetime, end: datetime | None) -> Params:
    bounds = {"created[gte]": start, "created[lte]": end}
    return [(name, int(at.timestamp())) for name, at in bounds.items() if at]


def _page(
    client: StripeClient, api: Api, path: str, params: Params, cursor: str | None
) -> tuple[list[_Entry], str | None]:
    """A page's objects, and the cursor of the next page."""
    try:
        page = client.page(api, path, [*params, ("starting_after", cursor)] if cursor else params)
    except CouldNotCheck as error:
        if error.message.values.get("status") == "403":
            raise refusal(path) from None
        raise
    entries = _entries(page)
    if page.has_more and not entries:
        raise CouldNotCheck("the list broke off before its end")
    return entries, entries[-1].data.word("id") if page.has_more else None


def _entries(page: Fetched) -> list[_Entry]:
    entries = []
    # Fields has numbers as text, so each object's body is made from a plain reading of the page.
    for data, plain in zip(page.items, json.loads(page.body)["data"], strict=True):
        if (created_at := time_of(data, "created")) is None:
            raise CouldNotCheck("the answer is not a list of records")
        entries.append(_Entry(data, json.dumps(plain, separators=(",", ":")).encode(), created_at))
    return entries
