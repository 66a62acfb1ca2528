"""Each action: how to read back its result, and how to make its call."""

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
    order_id, payment_id = request.order_id or "", request.object_id
    note = f"paydesk: paid by {payment_id} (exception {request.case_id})."
    update = prepare_update(desk, request.account, order_id, payment_id, note)
    done_note = msg("paydesk marked order {order} paid in the shop", order=order_id)
    return Reading(update.is_paid, update.mark_paid, done_note, complete=update.mark_paid)


def _read_subscription(desk: Desk, request: ActionRequest) -> Reading:
    provider, id_ = desk.account(request.account), request.object_id
    asked = inquire_now(desk, request.account, Lookup(Kind.SUBSCRIPTION, id_))
    if asked.failure:
        raise CouldNotCheck("{why}", why=asked.failure)
    if asked.found is None:
        raise InputError("the provider has no subscription {id}", id=id_)
    if (cancelling := provider.cancelling) is None:
        raise Unsupported("{provider} does not support this.", provider=provider.title)
    return Reading(
        provider.phase(Kind.SUBSCRIPTION, asked.found.status) is Phase.ENDED,
        lambda: cancelling.cancel_subscription(api_for(desk, provider), id_),
        msg("Subscription {id} is cancelled, as paydesk asked", id=id_),
    )
