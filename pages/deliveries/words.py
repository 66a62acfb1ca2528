"""A delivery in a few words."""

from datetime import datetime

from pages.widgets import N_, Status, _, desk
from pages.widgets.vocabulary import DELIVERY_STATES, status
from services.domain.text import Message, msg
from services.providers.base import RefusalReason
from services.state.deliveries.model import Delivery
from services.state.deliveries.queries import Listed

REFUSALS: dict[str, str] = {
    RefusalReason.UNSIGNED: N_("No signature"),
    RefusalReason.BAD_SIGNATURE: N_("Wrong signature"),
    RefusalReason.STALE_TIME: N_("Time too far off"),
    RefusalReason.WRONG_MERCHANT: N_("Another merchant"),
    RefusalReason.WRONG_ENVIRONMENT: N_("Another environment"),
}


def state_of(delivery: Delivery) -> Status:
    known = status(DELIVERY_STATES, delivery.state)
    if not delivery.estimated:
        return known
    return Status(_("{state} (est.)", state=known.word), known.tone)


def attempts_of(delivery: Delivery) -> Message:
    return msg("at least {n}", n=delivery.attempts) if delivery.attempts else msg("none seen")


def earliest_failure(row: Listed) -> datetime | None:
    if (provider := desk().accounts.get(row.account)) is None:
        return None
    return row.delivery.earliest_failure(provider.retry_schedule(row.delivery.event_type))


def standing_here(delivery: Delivery) -> Message:
    """What paydesk has of it, whatever the provider makes of the delivery."""
    if delivery.is_failing_though_stored:
        return msg("Stored, failing")
    if delivery.recovered:
        return msg("Recovered")
    return msg("Stored") if delivery.stored else msg("Not recovered")
