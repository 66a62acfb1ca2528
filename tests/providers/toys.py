"""A small provider that exists only in tests, and needs nothing but its registration to work.

`Cards` has outcomes that can change, and an API that is read with GET.
"""

import hmac
from datetime import timedelta

from services.domain.errors import CouldNotCheck, InputError
from services.domain.objects import FINAL, Kind, Lookup, Phase, Snapshot
from services.domain.retry_schedule import RetrySchedule
from services.domain.text import msg
from services.domain.transitions import Transitions
from services.providers.api import Outage, retrying
from services.providers.base import Provider
from services.providers.inquiries import Answer, Inquiries
from services.providers.settings import AccountSettings, Family
from services.providers.setup import Setting, Setup
from services.providers.webhooks import (
    Notification,
    ReceiptVerdict,
    RefusalReason,
    Refused,
    Reply,
    Webhooks,
)
from services.providers.wire import Fields, digest, unparsed

_OUTCOMES = {"pending": Phase.PENDING, "succeeded": Phase.SUCCEEDED, "failed": Phase.FAILED}
RETRIED = Transitions(after_failure=frozenset({Phase.PENDING, Phase.SUCCEEDED}))
RETURNED = Transitions(after_success=frozenset({Phase.FAILED}))


def signature(secret, body):
    return hmac.digest(secret.encode(), body, "sha256").hex()


def _snapshot(data):
    if not (data.word("kind") in Cards.statuses and data.word("id") and data.word("status")):
        raise InputError("the body has no id")
    return Snapshot(
        data.word("kind"),
        data.word("id"),
        data.word("status"),
        data.amount("amount"),
        "USD",
        order_id=data.word("order"),
        payment_id=data.word("payment"),
        changed_at=data.time("at"),
    )


class CardsSettings(AccountSettings):
    notified: list[Family] = ["payment", "refund"]  # noqa: RUF012
    secret: str


class CardsWebhooks(Webhooks):
    signature_headers = ("signature",)
    key_fix = msg("Correct secret.")
    right_answer = msg("HTTP 200")

    def __init__(self, settings):
        self.settings = settings

    def verify(self, headers, body, now):
        if "signature" not in headers:
            raise Refused(RefusalReason.UNSIGNED)
        if headers["signature"] != signature(self.settings.secret, body):
            raise Refused(RefusalReason.BAD_SIGNATURE)
        return "secret"

    def read(self, body):
        try:
            data = Fields.parse(body)
            said = _snapshot(data)
            return Notification(said.kind, digest(body), digest(body), said, data.word("merchant"))
        except InputError as error:
            return unparsed(body, None, error.message)

    def reply(self, verdict):
        failures = {ReceiptVerdict.REFUSED: 401, ReceiptVerdict.UNAVAILABLE: 503}
        return Reply(failures.get(verdict, 200), b"{}")

    def retry_schedule(self, event_type=None):
        return RetrySchedule(horizon=timedelta(days=3))

    def expected_event(self, snapshot):
        is_due = _OUTCOMES.get(snapshot.status) in FINAL and snapshot.kind in self.settings.notified
        return snapshot.kind if is_due else None

    def family(self, snapshot):
        return snapshot.kind

    def where_url_is_set(self, family):
        return msg("There is one URL for all events.")


class CardsInquiries(Inquiries):
    kinds = frozenset({Kind.PAYMENT, Kind.REFUND, Kind.PAYOUT})

    def __init__(self, settings):
        self.settings = settings

    def inquire(self, api, lookup, known):
        def call():
            answer = api.get(self.settings.api_url, [("kind", lookup.kind), ("id", lookup.value)])
            if answer.status != 200 or not answer.body.startswith(b"{"):
                raise Outage("the answer is not JSON (HTTP {status})", status=answer.status)
            return answer.body

        return self.read_answer(lookup, retrying(call))

    def read_answer(self, lookup, body):
        data = Fields.parse(body)
        if data.word("error") == "missing":
            return Answer(body, [])
        if data.word("id") != lookup.value:
            raise CouldNotCheck("the answer is about another object")
        return Answer(body, [_snapshot(data)])

    def probe(self, api, reference):
        self.inquire(api, Lookup(Kind.PAYMENT, reference), None)


class Cards(Provider):
    title = "Cards"
    settings_type = CardsSettings
    setup = Setup(
        "cards",
        (Setting("environment", "which system", "test"), Setting("secret", "the secret")),
        url_places={"payment": msg("Payments"), "refund": msg("Refunds")},
    )
    payment_kind = Kind.PAYMENT
    statuses = dict.fromkeys(CardsInquiries.kinds, _OUTCOMES)
    merchant = "C1"

    def __init__(self, name, settings):
        super().__init__(
            name, settings, webhooks=CardsWebhooks(settings), inquiries=CardsInquiries(settings)
        )

    def transitions(self, snapshot):
        return RETRIED if snapshot.kind == Kind.PAYMENT else RETURNED


TOYS = {"cards": Cards}
