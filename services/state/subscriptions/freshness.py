"""How old a subscription's verdict is, and from when a payment may have been missed."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from services.domain.objects import Phase
from services.domain.provenance import InquiryOutcome
from services.state.objects.facts import Facts
from services.state.objects.state import ObjectState
from services.state.subscriptions.model import Arrears, Freshness

# A subscription is asked about daily. The rest is for a queue of inquiries that runs late.
GOOD_FOR = timedelta(hours=36)


def freshness_of(
    state: ObjectState, facts: Facts, charges: Sequence[ObjectState], arrears: Arrears
) -> Freshness:
    # A charge's own notification does not say whether earlier periods have been repaid.
    as_of = _last_word(state, facts, () if arrears.failed_periods else charges)
    if state.phase != Phase.ACTIVE:
        return Freshness(as_of, None, state.check_failure)
    lapses = [at for at in (state.due_at, arrears.grew_at) if at and at > as_of]
    # What is unpaid can be repaid on any day.
    if arrears.failed_periods or not lapses:
        lapses.append(as_of + GOOD_FOR)
    return Freshness(as_of, min(lapses), state.check_failure)


def _last_word(state: ObjectState, facts: Facts, charges: Sequence[ObjectState]) -> datetime:
    """A late or resent notification tells of the time at which it was made."""
    times = [o.asked_at for o in facts.observations if o.outcome == InquiryOutcome.FOUND]
    times += [
        min(event.received_at, event.snapshot.changed_at or event.received_at)
        for event in facts.events
        if event.counts
    ]
    times += [min(c.notified_at, c.happened_at) for c in charges if c.notified_at]
    return max(times, default=state.first_seen_at)
