"""What becomes of a message after an attempt."""

from datetime import datetime, timedelta

from services.state.deliveries.model import State
from services.state.outbox.model import FailureCause, Onward

# The waits between attempts. The last one repeats.
WAITS = tuple(
    timedelta(seconds=seconds)
    for seconds in (5, 15, 30, 60, 120, 300, 900, 1800, 3600, 2 * 3600, 4 * 3600, 6 * 3600)
)
# Every message gets this many attempts. A refusal that retrying cannot fix gets no more.
FEW_TRIES = 3


def wait_after(failures: int) -> timedelta:
    return WAITS[min(failures, len(WAITS)) - 1]


def after_attempt(
    message: Onward, cause: FailureCause | None, now: datetime
) -> tuple[State, datetime | None]:
    """The message's new state, and the time of its next attempt."""
    if cause is None:
        return State.DELIVERED, None
    hopeless = cause is FailureCause.UNHANDLED_TYPE or (
        cause is FailureCause.REFUSED and message.outdated
    )
    spent = message.tries >= FEW_TRIES and (hopeless or now >= message.gives_up_at)
    if spent or cause is FailureCause.ERASED:
        return (State.NOT_SENT if message.outdated else State.FAILED), None
    return State.RETRYING, now + wait_after(message.tries)
