"""Values that both the table of deliveries and one delivery's details show."""

from datetime import datetime

from pages.widgets import N_, desk
from services.domain.text import Message, msg
from services.state.deliveries.model import Basis, Delivery
from services.state.deliveries.queries import ListedDelivery

BASES: dict[str, str] = {
    Basis.OBSERVED: N_("Seen here"),
    Basis.PROVIDER_LOG: N_("Delivery log"),
    Basis.INFERRED: N_("Inferred"),
}


def attempts_of(delivery: Delivery) -> Message:
    return msg("at least {n}", n=delivery.attempts) if delivery.attempts else msg("none seen")


def earliest_failure(row: ListedDelivery) -> datetime | None:
    if (provider := desk().accounts.get(row.account)) is None:
        return None
    return row.delivery.earliest_failure(
        provider.require_webhooks().retry_schedule(row.delivery.event_type)
    )
