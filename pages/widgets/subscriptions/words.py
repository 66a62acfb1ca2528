"""The words for a subscription's billing."""

from pages.widgets.language import N_
from pages.widgets.tones import Status, Tone
from pages.widgets.vocabulary import Statuses, status
from services.subscriptions.model import Level, PeriodState, Standing, SubscriptionRow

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

PERIOD_STATES: Statuses = {
    PeriodState.PAID: (N_("Paid"), Tone.GOOD),
    PeriodState.RETRYING: (N_("Charge retrying"), Tone.WAITING),
    PeriodState.CLOSED: (N_("Closed unpaid"), Tone.BAD),
    PeriodState.OPEN: (N_("Not paid yet"), Tone.NEUTRAL),
    PeriodState.UNKNOWN: (N_("Outcome unknown"), Tone.NEUTRAL),
}


def billing_status(row: SubscriptionRow) -> Status:
    return status(LEVELS, row.dunning) if row.dunning else status(STANDINGS, row.standing)
