"""The words for a subscription's billing."""

from pages.widgets.formats import format_relative
from pages.widgets.language import N_, _
from pages.widgets.tones import Status, Tone
from pages.widgets.visit import desk
from pages.widgets.vocabulary import Statuses, status
from services.state.subscriptions.model import Level, PeriodState, Standing, SubscriptionRow

STANDINGS: Statuses = {
    Standing.DUNNING: (N_("Dunning due"), Tone.BAD),
    Standing.UNPAID: (N_("Period unpaid"), Tone.WAITING),
    Standing.RETRYING: (N_("Charge retrying"), Tone.WAITING),
    Standing.UNCLEAR: (N_("Unclear"), Tone.NEUTRAL),
    Standing.ACTIVE: (N_("Nothing unpaid"), Tone.GOOD),
    Standing.STARTING: (N_("Starting"), Tone.NEUTRAL),
    Standing.REPLACED: (N_("Changed plan"), Tone.INFO),
    Standing.ENDED: (N_("Ended"), Tone.NEUTRAL),
}

LEVELS: Statuses = {
    Level.SUSPEND: (N_("Due to suspend"), Tone.BAD),
    Level.CANCEL: (N_("Due to cancel"), Tone.BAD),
}

UNCONFIRMED_LEVELS: Statuses = {
    Level.SUSPEND: (N_("May be due to suspend"), Tone.NEUTRAL),
    Level.CANCEL: (N_("May be due to cancel"), Tone.NEUTRAL),
}

PERIOD_STATES: Statuses = {
    PeriodState.PAID: (N_("Paid"), Tone.GOOD),
    PeriodState.RETRYING: (N_("Charge retrying"), Tone.WAITING),
    PeriodState.CLOSED: (N_("Closed unpaid"), Tone.BAD),
    PeriodState.OPEN: (N_("Not paid yet"), Tone.NEUTRAL),
    PeriodState.UNKNOWN: (N_("Outcome unknown"), Tone.NEUTRAL),
}


def billing_status(row: SubscriptionRow) -> Status:
    """Only a verdict that is up to date has a colour."""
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
