"""For each kind of action, how to see whether it has taken effect, and how to make its call."""

from collections.abc import Callable
from dataclasses import dataclass

from services.core.desk import Desk
from services.domain.errors import CouldNotCheck, InputError
from services.domain.objects import Kind, Lookup, Phase
from services.domain.text import Message, msg
from services.providers.base import Unsupported
from services.state.inquiry.pacer import api_for
from services.workflows.actions.requests import ActionName, ActionRequest
from services.workflows.actions.shop_order import prepare_update
from services.workflows.checks.direct import inquire_now


@dataclass(frozen=True)
class ReadBack:
    """What the shop or provider shows now. `call` raises InputError if a retry cannot help."""

    has_result: bool
    call: Callable[[], None]
    done_note: Message
    # It finishes a call that was cut off after its main effect, such as by adding the note.
    complete: Callable[[], None] | None = None


def read_back(desk: Desk, request: ActionRequest) -> ReadBack:
    """Asks the shop or provider. The state and the case show the answer when this returns."""
    if request.name == ActionName.UPDATE_ORDER:
        return _read_order(desk, request)
    return _read_subscription(desk, request)


def _read_order(desk: Desk, request: ActionRequest) -> ReadBack:
    order_id, payment_id = request.order_id or "", request.object_id
    note = f"paydesk: paid by {payment_id} (exception {request.case_id})."
    update = prepare_update(desk, request.account, order_id, payment_id, note)
    done_note = msg("paydesk marked order {order} paid in the shop", order=order_id)
    return ReadBack(update.is_paid, update.mark_paid, done_note, complete=update.mark_paid)


def _read_subscription(desk: Desk, request: ActionRequest) -> ReadBack:
    provider, id_ = desk.account(request.account), request.object_id
    asked = inquire_now(desk, request.account, Lookup(Kind.SUBSCRIPTION, id_))
    if asked.failure:
        raise CouldNotCheck("{why}", why=asked.failure)
    if asked.found is None:
        raise InputError("the provider has no subscription {id}", id=id_)
    if (cancelling := provider.cancelling) is None:
        raise Unsupported("{provider} does not support this.", provider=provider.title)
    return ReadBack(
        provider.phase(Kind.SUBSCRIPTION, asked.found.status) is Phase.ENDED,
        lambda: cancelling.cancel_subscription(api_for(desk, provider), id_),
        msg("Subscription {id} is cancelled, as paydesk asked", id=id_),
    )
