"""Asking Stripe about one object, and reading its answers."""

from typing import ClassVar

from services.domain.attempts import aliases_in
from services.domain.errors import CouldNotCheck
from services.domain.objects import Kind, Lookup, Snapshot
from services.providers.api import Api
from services.providers.inquiries import Answer, Inquiries
from services.providers.stripe.client import Fetched, StripeClient, expanding, path_of
from services.providers.stripe.context import Context
from services.providers.stripe.events import READERS
from services.providers.stripe.payments import read_intent
from services.providers.stripe.refunds import read_refund
from services.providers.stripe.values import id_of
from services.providers.wire import Fields

# For each kind but payments: its collection, and the fields to expand.
_QUESTIONS: dict[str, tuple[str, tuple[str, ...]]] = {
    Kind.REFUND: ("refunds", ("balance_transaction", "failure_balance_transaction")),
    Kind.CHARGEBACK: ("disputes", ()),
    Kind.SUBSCRIPTION: ("subscriptions", ()),
}
_CHARGE_PREFIXES = ("ch_", "py_")
_PREFIXES = {
    Kind.REFUND: ("re_", "pyr_"),
    Kind.CHARGEBACK: ("dp_", "du_"),
    Kind.SUBSCRIPTION: ("sub_",),
}


class StripeInquiries(Inquiries):
    kinds = frozenset({Kind.PAYMENT, *_QUESTIONS})
    error_fixes: ClassVar[dict[str, str]] = {
        "api_key_invalid": "Stripe does not know api_key. Copy it again, or make a new one.",
        "api_key_expired": "api_key has expired. Make a new one in Stripe's Dashboard.",
        "another_account": "Use a key of the account in merchant_id, or correct merchant_id.",
        "permission_missing": "api_key lacks a permission. Edit it in Stripe's Dashboard.",
    }

    def __init__(self, client: StripeClient) -> None:
        self._client = client
        self._context = Context(client.settings.order_id_field)

    def inquire(self, api: Api, lookup: Lookup, known: Snapshot | None) -> Answer:
        """Stripe cannot be asked by a request id, so one is taken for the object's own id."""
        if lookup.kind == Kind.PAYMENT:
            return self.read_answer(lookup, self._payment(api, lookup.value))
        collection, expanded = _QUESTIONS[lookup.kind]
        fetched = self._client.get(api, path_of(collection, lookup.value), expanding(*expanded))
        return self.read_answer(lookup, fetched.body)

    def _payment(self, api: Api, id_: str) -> bytes:
        """The PaymentIntent, or a charge that has none, joined with its charges and refunds."""
        client = self._client
        if id_.startswith(_CHARGE_PREFIXES):
            charge = client.get(api, path_of("charges", id_), expanding("balance_transaction"))
            if (intent_id := id_of(charge.data, "payment_intent")) is None:
                refunds = self._refunds(api, [charge.data], ("charge", id_))
                return _joined(charge, refunds=refunds) if refunds else charge.body
            id_ = intent_id
        intent = client.get(api, path_of("payment_intents", id_))
        if not id_of(intent.data, "latest_charge"):
            return intent.body
        of_intent = ("payment_intent", id_)
        pages = list(
            client.pages(api, "charges", [of_intent, *expanding("data.balance_transaction")])
        )
        charges = [charge for page in pages for charge in page.items]
        return _joined(intent, charges=pages, refunds=self._refunds(api, charges, of_intent))

    def _refunds(
        self, api: Api, charges: list[Fields], of_payment: tuple[str, str]
    ) -> list[Fetched]:
        if all(charge.text("amount_refunded") in {None, "0"} for charge in charges):
            return []
        expanded = expanding(*(f"data.{field}" for field in _QUESTIONS[Kind.REFUND][1]))
        return list(self._client.pages(api, "refunds", [of_payment, *expanded]))

    def read_answer(self, lookup: Lookup, body: bytes) -> Answer:
        data = Fields.parse(body)
        if Fetched(body, data).is_missing:
            return Answer(body, [])
        snapshot = self._read(data)
        if snapshot is None or snapshot.kind != lookup.kind:
            raise CouldNotCheck("the answer is about another object")
        if lookup.value not in {snapshot.object_id, *aliases_in(snapshot.details)}:
            raise CouldNotCheck("the answer is about another object")
        if snapshot.status is None:
            raise CouldNotCheck("the answer has no status")
        if lookup.by_request:
            snapshot.request_id = lookup.value
        refunds = [read_refund(refund, self._context) for refund in _listed_in(data, "refunds")]
        return Answer(body, [snapshot, *refunds])

    def _read(self, data: Fields) -> Snapshot | None:
        asked = data.child("payment") if _is_joined(data) else data
        if (object_type := asked.text("object")) == "payment_intent":
            return read_intent(asked, self._context, _listed_in(data, "charges"))
        return READERS[object_type](asked, self._context) if object_type in READERS else None

    def probe(self, api: Api, reference: str) -> None:
        self.inquire(api, Lookup(Kind.PAYMENT, reference), None)

    def guesses(self, reference: str) -> list[Lookup]:
        """An id's prefix tells its kind."""
        kinds = (kind for kind, prefixes in _PREFIXES.items() if reference.startswith(prefixes))
        return [Lookup(next(kinds, Kind.PAYMENT), reference)]


def _joined(payment: Fetched, **lists: list[Fetched]) -> bytes:
    """One JSON body that holds several answers, each exactly as it came."""
    parts = [b'"payment":' + payment.body]
    for name, pages in lists.items():
        parts.append(b'"%b_pages":[%b]' % (name.encode(), b",".join(page.body for page in pages)))
    return b"{%b}" % b",".join(parts)


def _is_joined(data: Fields) -> bool:
    return "object" not in data.values


def _listed_in(joined: Fields, name: str) -> list[Fields]:
    return [item for page in joined.children(f"{name}_pages") for item in page.children("data")]
