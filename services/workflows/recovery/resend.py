"""What to resend from the provider's site. An inquiry tells only paydesk, not the shop."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import and_

from services.core.desk import Desk
from services.domain.errors import InputError
from services.providers.webhooks import DeliveryLog, ResendRules
from services.state.coverage.blind_spots import BlindSpot, blind_spots
from services.state.deliveries.filters import ONLY_CLAIMED, SHOP_HAS_IT, UNDELIVERED, state_at
from services.state.deliveries.model import State
from services.state.deliveries.queries import ListedDelivery, deliveries_query, listed
from services.state.deliveries.urls import at_old_url
from services.store.rows import AnySelect, Page, count, of_account, paged
from services.store.tables.state import deliveries


@dataclass(frozen=True)
class Records:
    """One group of the plan's deliveries, oldest first, to be fetched a page at a time."""

    desk: Desk
    query: AnySelect
    total: int

    def fetch(self, page: Page | None = None) -> list[ListedDelivery]:
        with self.desk.db.read() as connection:
            return listed(connection, list(connection.execute(paged(self.query, page))))


@dataclass(frozen=True)
class ResendPlan:
    log: DeliveryLog
    rules: ResendRules
    to_resend: Records
    # Resending these is no use, as they would go to the same old URL.
    dead_url: Records
    # These are no longer in the provider's log.
    too_old: Records
    # The times in which further notifications may have been lost unseen.
    blind_spots: list[BlindSpot]
    # Records that the shop may lack, and that are left out because the provider still retries.
    retrying: int

    @property
    def batches(self) -> int:
        return -(-self.to_resend.total // self.rules.batch_size)

    def batch(self, number: int) -> list[ListedDelivery]:
        return self.to_resend.fetch(Page(number, self.rules.batch_size))


def resending_accounts(desk: Desk) -> list[str]:
    logs = {name: provider.delivery_log for name, provider in desk.accounts.items()}
    return [name for name, log in logs.items() if log and log.resend]


def resend_plan(desk: Desk, account: str, *, with_retrying: bool = False) -> ResendPlan:
    """A delivery stays in the plan until it gets through or the shop is known to have it."""
    provider, now = desk.account(account), desk.clock()
    log = provider.delivery_log
    if log is None or log.resend is None:
        raise InputError("{provider} offers no resend.", provider=provider.title)
    states = [State.FAILED, State.RETRYING] if with_retrying else [State.FAILED]
    oldest = now - timedelta(days=log.kept_days)
    with desk.db.read() as connection:
        dead = at_old_url(connection, provider) & ~deliveries.c.stored
        lacking = (
            deliveries_query(now)
            .where(UNDELIVERED, of_account(deliveries, account), ~SHOP_HAS_IT)
            .where(deliveries.c.event_type.in_(provider.logged_events))
            .where(deliveries.c.state.in_([State.FAILED, State.RETRYING]))
            .order_by(None)
            .order_by(deliveries.c.started_at, *deliveries.primary_key)
        )
        query = lacking.where(~ONLY_CLAIMED, state_at(now).in_(states))
        kept = deliveries.c.started_at > oldest
        parts = [query.where(part) for part in (and_(kept, ~dead), and_(kept, dead), ~kept)]
        to_resend, dead_url, too_old = (Records(desk, q, count(connection, q)) for q in parts)
        return ResendPlan(
            log,
            log.resend,
            to_resend,
            dead_url,
            too_old,
            blind_spots(desk, connection, account, oldest),
            retrying=count(connection, lacking.where(~ONLY_CLAIMED, state_at(now).not_in(states))),
        )
