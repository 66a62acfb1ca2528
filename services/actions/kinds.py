"""Each action: how to read back its result, and how to make its call."""

from collections.abc import Callable
from dataclasses import dataclass

from services.actions.requests import ActionName, ActionRequest
from services.actions.shop_order import reread_order
from services.checks.direct import inquire_now
from services.desk import Desk
from services.domain.errors import CouldNotCheck, InputError
from services.domain.money import Money
from services.domain.objects import Kind, Lookup, Phase, Ref
from services.domain.orders import UNPAID
from services.domain.text import Message, msg
from services.inquiry.pacer import api_for
from services.objects.state import load_objects
from services.providers.cancelling import Cancelling


@dataclass(frozen=True)
class Reading:
    """What the other side shows now. `call` raises InputError where trying again cannot help."""

    has_result: bool
    call: Callable[[], None]
    done_note: Message
    # The rest of a call that was cut off after its main effect.
    complete: Callable[[], None] | None = None


def read_back(desk: Desk, request: ActionRequest) -> Reading:
    """The state, and so the case, shows what was read."""
    if request.name == ActionName.UPDATE_ORDER:
        return _read_order(desk, request)
    return _read_subscription(desk, request)


def _read_order(desk: Desk, request: ActionRequest) -> Reading:
    account, order_id, payment_id = request.account, request.order_id or "", request.object_id
    found = reread_order(desk, account, order_id)
    if found is None:
        raise InputError("the shop has no order {order}", order=order_id)
    shop, (order, *_) = found
    note = f"paydesk: paid by {payment_id} (exception {request.case_id})."

    def mark_paid() -> None:
        ref = Ref(desk.account(account).takes, payment_id)
        with desk.db.read() as connection:
            paid = load_objects(connection, account, {ref})[ref].money
        if (ordered := Money(order.amount, order.currency)) != paid:
            raise InputError(
                "the order is now for {ordered}, but {paid} was paid", ordered=ordered, paid=paid
            )
        shop.mark_paid(order_id, payment_id, note)

    done_note = msg("paydesk marked order {order} paid in the shop", order=order_id)
    return Reading(order.status not in UNPAID, mark_paid, done_note, complete=mark_paid)


def _read_subscription(desk: Desk, request: ActionRequest) -> Reading:
    provider, id_ = desk.account(request.account), request.object_id
    asked = inquire_now(desk, request.account, Lookup(Kind.SUBSCRIPTION, id_))
    if asked.failure:
        raise CouldNotCheck("{why}", why=asked.failure)
    if asked.found is None:
        raise InputError("the provider has no subscription {id}", id=id_)
    cancelling = provider.part(Cancelling)
    return Reading(
        provider.phase(Kind.SUBSCRIPTION, asked.found.status) is Phase.ENDED,
        lambda: cancelling.cancel_subscription(api_for(desk, provider), id_),
        msg("Subscription {id} is cancelled, as paydesk asked", id=id_),
    )
