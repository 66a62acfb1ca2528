"""The charge attempts that a subscription's payment stands for."""

from services.domain.billing import CHARGE
from services.domain.objects import Phase
from services.providers.base import Provider
from services.state.objects.facts import Facts
from services.state.objects.state import ObjectState
from services.state.subscriptions.model import Attempt


def may_be_add_on(subscription: ObjectState, payment: ObjectState) -> bool:
    """An add-on is notified like a period's charge. Only its subscription's answer tells."""
    answered_at = subscription.answered_at
    is_answered = answered_at is not None and answered_at >= payment.first_seen_at
    return not (is_answered or CHARGE in payment.details)


def attempts_of(
    provider: Provider, subscription: ObjectState, payment: ObjectState, facts: Facts
) -> list[Attempt]:
    """A retry may reuse its order, so each failure notified for it is an attempt."""
    latest = Attempt(
        payment.object_id,
        payment.happened_at,
        payment.status,
        payment.phase,
        payment.reason_code,
        payment.reason,
        payment.notified_at is not None,
        may_be_add_on(subscription, payment),
    )
    failures = {
        at: Attempt(
            payment.object_id, at, said.status, Phase.FAILED, said.reason_code, said.reason, True
        )
        for event in facts.events
        for said, at in [(event.snapshot, event.snapshot.changed_at or event.received_at)]
        if event.counts and provider.phase(said.kind, said.status) == Phase.FAILED
    }
    if latest.phase == Phase.FAILED and failures and payment.changed_at in {None, *failures}:
        return list(failures.values())
    return [*failures.values(), latest]
