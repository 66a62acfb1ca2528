"""Asking Stripe about one object, and reading its answers."""

from collections.abc import Iterator
from typing import ClassVar

from services.domain.attempts import aliases_in
from services.domain.billing import CHARGE, RENEWAL_CHECKED, is_unexplained
from services.domain.checkup import Check
from services.domain.errors import CouldNotCheck
from services.domain.objects import Kind, Lookup, Snapshot
from services.providers.api import Api
from services.providers.inquiries import Answer, Inquiries
from services.providers.stripe import billing
from services.providers.stripe.checkup import check_access
from services.providers.stripe.client import Fetched, StripeClient, expanding, is_forbidden, path_of
from services.providers.stripe.context import Context
from services.providers.stripe.events import READERS
from services.providers.stripe.payments import read_intent
from services.providers.stripe.refunds import read_refund
from services.providers.stripe.values import id_of
from services.providers.wire import Fields

# For each kind that takes one request: its collection, and the fields to expand.
_QUESTIONS: dict[str, tuple[str, tuple[str, ...]]] = {
    Kind.REFUND: ("refunds", ("balance_transaction", "failure_balance_transaction")),
    Kind.CHARGEBACK: ("disputes", ()),
}
_CHARGE_PREFIXES = ("ch_", "py_")
_PREFIXES = {
    Kind.REFUND: ("re_", "pyr_"),
    Kind.CHARGEBACK: ("dp_", "du_"),
    Kind.SUBSCRIPTION: ("sub_",),
}


class StripeInquiries(Inquiries):
    kinds = frozenset({Kind.PAYMENT, Kind.SUBSCRIPTION, *_QUESTIONS})
    error_fixes: ClassVar[dict[str, str]] = {
        "api_key_invalid": "Stripe does not know api_key. Copy it again, or make a new one.",
        "api_key_expired": "api_key has expired. Make a new one in Stripe's Dashboard.",
        "another_account": "Use a key of the account in merchant_id, or correct merchant_id.",
    }

    def __init__(self, client: StripeClient) -> None:
        self._client = client
        self._context = Context(client.settings.order_id_field)

    def inquire(self, api: Api, lookup: Lookup, known: Snapshot | None) -> Answer:
        """Stripe cannot be asked by a request id, so one is taken for the object's own id."""
        if lookup.kind == Kind.PAYMENT:
            answer = self.read_answer(lookup, self._payment(api, lookup.value))
            if intent_id := _unexplained_intent(answer, known):
                body = billing.with_invoices(self._client, api, intent_id, answer.body)
                return self.read_answer(lookup, body)
            return answer
        if lookup.kind == Kind.SUBSCRIPTION:
            body = billing.fetch_subscription(self._client, api, lookup.value)
            return self.read_answer(lookup, body)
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
        mentions: list[Snapshot] = []
        snapshot: Snapshot | None
        if "of_subscription" in data.values:
            snapshot, mentions = billing.read_subscription_answer(data, self._context)
        elif "of_payment" in data.values:
            invoices, data = data, data.child("of_payment")
            if snapshot := self._read(data):
                billing.add_period(snapshot, invoices, self._context)
        else:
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
        return Answer(body, [snapshot, *refunds], mentions)

    def _read(self, data: Fields) -> Snapshot | None:
        asked = data.child("payment") if _is_joined(data) else data
        if (object_type := asked.text("object")) == "payment_intent":
            return read_intent(asked, self._context, _listed_in(data, "charges"))
        return READERS[object_type](asked, self._context) if object_type in READERS else None

    def probe(self, api: Api, reference: str) -> None:
        try:
            self.inquire(api, Lookup(Kind.PAYMENT, reference), None)
        except CouldNotCheck as error:
            # Stripe knows a key that lacks a permission, and `access_checks` names that.
            if not is_forbidden(error):
                raise

    def access_checks(self, api: Api, account: str) -> Iterator[Check]:
        return check_access(self._client, api, account)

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


def _unexplained_intent(answer: Answer, known: Snapshot | None) -> str | None:
    """The payment's id, if only its invoice can tell whether a subscription charged it."""
    if not answer.snapshots or (known and known.details.keys() & {CHARGE, RENEWAL_CHECKED}):
        return None
    payment = answer.snapshots[0]
    return payment.object_id if any(p and is_unexplained(p) for p in (payment, known)) else None
