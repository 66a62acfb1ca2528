"""Reads Stripe's invoices, which tell how a subscription's periods were paid.

Stripe does not number periods. paydesk counts them in the complete list of a subscription's
invoices. The numbers stay the same, because such an invoice can be voided but never deleted.
"""

from collections.abc import Sequence

from services.domain.billing import CHARGE, ChargeKind
from services.domain.objects import Kind, Snapshot, pointer_to
from services.providers.stripe.context import Context
from services.providers.stripe.values import id_of, order_id_of
from services.providers.wire import Fields

_FIRST = "subscription_create"
# Invoices from before May 2018 have the reason `subscription`, or none.
_PERIOD_REASONS = {_FIRST, "subscription_cycle", "subscription", None}


def read_invoice(invoice: Fields, context: Context) -> Snapshot | None:
    """One invoice cannot tell its period's number, so its event only prompts an inquiry."""
    subscription_id = subscription_id_of(invoice)
    return pointer_to(Kind.SUBSCRIPTION, subscription_id) if subscription_id else None


def subscription_id_of(invoice: Fields) -> str | None:
    return id_of(_subscription_details(invoice), "subscription") or id_of(invoice, "subscription")


def _subscription_details(invoice: Fields) -> Fields:
    # They moved into `parent` with the API version of 2025-03-31.
    details = invoice.child("parent").child("subscription_details")
    return details if details.values else invoice.child("subscription_details")


def bills_a_period(invoice: Fields) -> bool:
    """False for prorations and usage thresholds, which are charged within a period."""
    reason = invoice.word("billing_reason")
    if reason != "subscription_update":
        return reason in _PERIOD_REASONS
    # An update starts a period if it ends a trial or changes the interval. It then bills the plan.
    return any(map(_bills_the_plan, invoice.child("lines").children("data")))


def _bills_the_plan(line: Fields) -> bool:
    item = line.child("parent").child("subscription_item_details")
    if not item.values and line.text("type") == "subscription":
        item = line
    return item.values.get("proration") is False


def payment_ids_of(invoice: Fields) -> list[str]:
    # Before 2025-03-31 an invoice named its one payment itself.
    links = [each.child("payment") for each in _payments(invoice)] or [invoice]
    return [id_ for link in links if (id_ := _payment_id(link))]


def _payments(invoice: Fields) -> list[Fields]:
    return invoice.child("payments").children("data")


def _payment_id(link: Fields) -> str | None:
    return id_of(link, "payment_intent") or id_of(link, "charge")


def payments_of(invoice: Fields, context: Context) -> list[Snapshot]:
    """The mentions that one listed invoice gives. Only a first invoice knows its period."""
    subscription_id = subscription_id_of(invoice)
    is_first = invoice.word("billing_reason") == _FIRST
    return [
        Snapshot(
            Kind.PAYMENT,
            id_,
            order_id=_order_id(invoice, context) if is_first else None,
            subscription_id=subscription_id,
            period="1" if is_first else None,
        )
        for id_ in (payment_ids_of(invoice) if subscription_id else ())
    ]


def numbered_payments(
    invoices: Sequence[Fields], context: Context, order_id: str | None = None
) -> list[Snapshot]:
    """The mentions that all of a subscription's invoices give. `invoices` is oldest first.

    A payment does not inherit the subscription's metadata, so the first period that costs anything
    is given the subscription's order here.
    """
    mentions: list[Snapshot] = []
    number, has_charged = 0, False
    for invoice in invoices:
        is_period, ids, parts = bills_a_period(invoice), payment_ids_of(invoice), _parts(invoice)
        number += is_period
        pays_the_order = is_period and not has_charged
        has_charged |= is_period and (bool(ids) or invoice.word("total") != "0")
        for id_ in ids:
            kind = ChargeKind.PART if id_ in parts else ChargeKind.PERIOD
            kind = kind if is_period else ChargeKind.ADD_ON
            mentions.append(
                Snapshot(
                    Kind.PAYMENT,
                    id_,
                    order_id=(_order_id(invoice, context) or order_id) if pays_the_order else None,
                    subscription_id=subscription_id_of(invoice),
                    period=str(number) if number and kind is not ChargeKind.PART else None,
                    details={CHARGE: kind.value},
                )
            )
    return mentions


def _parts(invoice: Fields) -> set[str | None]:
    """The payments that have paid some of the invoice without completing it."""
    if invoice.word("amount_overpaid") not in {None, "0"}:
        return set()
    paid = [each for each in _payments(invoice) if each.word("status") == "paid"]
    paid.sort(key=lambda each: each.child("status_transitions").text("paid_at") or "")
    parts = paid[:-1] if invoice.word("status") == "paid" else paid
    return {_payment_id(each.child("payment")) for each in parts}


def _order_id(invoice: Fields, context: Context) -> str | None:
    return order_id_of(_subscription_details(invoice), context.order_id_field)
