"""Where Waffo takes each notify URL from, and how its Portal resends."""

from services.domain.objects import Kind, Snapshot
from services.domain.text import Message, msg
from services.providers.notifying import Notifying, ResendRules

_FAMILIES: dict[str, str] = {
    Kind.PAYMENT: "payment",
    Kind.REFUND: "refund",
    Kind.SUBSCRIPTION: "subscription",
    Kind.PLAN_CHANGE: "subscription",
    Kind.CHARGEBACK: "chargeback",
    Kind.TOKEN: "tokenization",
}
_URL_SETTINGS = {
    "payment": msg("The shop sets it as notifyUrl on each order; there is no account-wide URL."),
    "refund": msg(
        "It is refundNotifyUrl on the refund request, or else Refund Notify URL in the Portal."
    ),
    "subscription": msg("The shop sets it as notifyUrl when it creates the subscription."),
    "chargeback": msg("It is Chargeback Notify URL in the Portal, and nowhere else."),
    "tokenization": msg(
        "It is notifyUrl on the tokenization request. Cards saved during a payment need the "
        "Portal's setting."
    ),
}


class WaffoNotifying(Notifying):
    key_fix = msg(
        "Add Waffo's current public key for this environment to provider_key_files and restart."
    )
    right_answer = msg(
        "HTTP 200, Content-Type application/json, the body {body} and nothing else, signed in "
        "X-SIGNATURE",
        body='{"message":"success"}',
    )
    resend = ResendRules(
        batch_size=50,
        kept_days=90,
        how=msg(
            "In the Portal's webhook log, select one batch by its Order IDs or its dates, and "
            "press Resend."
        ),
        warning=msg(
            "Fix the endpoint first. A resend into an endpoint that is still broken spends one "
            "of the record's 8 attempts."
        ),
        greyed_out=msg(
            "Resend is greyed out when the record has no stored URL, its first attempt is still "
            "in flight, or it belongs to another merchant."
        ),
        missing=msg("If there is no Resend button at all, your Portal role lacks the permission."),
    )

    def family(self, snapshot: Snapshot) -> str | None:
        return "subscription" if snapshot.is_renewal else _FAMILIES.get(snapshot.kind)

    def where_url_is_set(self, family: str | None) -> Message:
        return _URL_SETTINGS.get(family or "", msg("It is set on the request that created it."))
