"""The labels for a subscription's billing state."""

from pages.widgets.formats import format_relative
from pages.widgets.language import N_, _
from pages.widgets.tones import Status, Tone
from pages.widgets.visit import desk
from pages.widgets.vocabulary import Statuses, status
from services.domain.billing import PeriodState
from services.state.subscriptions.model import (
    BillingStanding,
    DunningLevel,
    SubscriptionRow,
)

STANDINGS: Statuses = {
    BillingStanding.DUNNING: (N_("Dunning due"), Tone.BAD),
    BillingStanding.UNPAID: (N_("Period unpaid"), Tone.WAITING),
    BillingStanding.RETRYING: (N_("Charge retrying"), Tone.WAITING),
    BillingStanding.UNCLEAR: (N_("Unclear"), Tone.NEUTRAL),
    BillingStanding.ACTIVE: (N_("Nothing unpaid"), Tone.GOOD),
    BillingStanding.STARTING: (N_("Starting"), Tone.NEUTRAL),
    BillingStanding.PAUSED: (N_("Paused"), Tone.NEUTRAL),
    BillingStanding.REPLACED: (N_("Changed plan"), Tone.INFO),
    BillingStanding.ENDED: (N_("Ended"), Tone.NEUTRAL),
}

LEVELS: Statuses = {
    DunningLevel.SUSPEND: (N_("Due to suspend"), Tone.BAD),
    DunningLevel.CANCEL: (N_("Due to cancel"), Tone.BAD),
}

UNCONFIRMED_LEVELS: Statuses = {
    DunningLevel.SUSPEND: (N_("May be due to suspend"), Tone.NEUTRAL),
    DunningLevel.CANCEL: (N_("May be due to cancel"), Tone.NEUTRAL),
}

PERIOD_STATES: Statuses = {
    PeriodState.PAID: (N_("Paid"), Tone.GOOD),
    PeriodState.RETRYING: (N_("Charge retrying"), Tone.WAITING),
    PeriodState.CLOSED: (N_("Closed unpaid"), Tone.BAD),
    PeriodState.OPEN: (N_("Not paid yet"), Tone.NEUTRAL),
    PeriodState.WAIVED: (N_("Waived"), Tone.NEUTRAL),
    PeriodState.UNKNOWN: (N_("Outcome unknown"), Tone.NEUTRAL),
}


def billing_status(row: SubscriptionRow) -> Status:
    """Returns the billing state. It is grey unless the provider has confirmed it recently."""
    unconfirmed = row.is_unconfirmed(desk().clock())
    if row.dunning:
        return status(UNCONFIRMED_LEVELS if unconfirmed else LEVELS, row.dunning)
    shown = status(STANDINGS, row.standing)
    return Status(shown.word, Tone.NEUTRAL) if unconfirmed else shown


def age_of(row: SubscriptionRow) -> Status | str | None:
    age = format_relative(row.as_of) if row.as_of else None
    if age and row.check_failure:
        return Status(_("{age}; check failed", age=age), Tone.WAITING)
    return age


def retries_are_estimated(account: str) -> bool:
    provider = desk().accounts.get(account)
    return provider is None or provider.billing is None or provider.billing.estimates_retries
