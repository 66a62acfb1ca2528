"""Which phase may follow an outcome. Each provider declares this for each kind of object."""

from dataclasses import dataclass
from datetime import timedelta

from services.domain.backoff import FOLLOWED_FOR
from services.domain.objects import Phase


@dataclass(frozen=True, slots=True)
class Transitions:
    """Open phases always lead on to an outcome, and a success to a reversal.

    So only the other moves are declared. Without any, success and failure are both final, and an
    object that is reported with both is contested.
    """

    # The phases that may follow a failure, such as SUCCEEDED where the customer can try again.
    after_failure: frozenset[Phase] = frozenset()
    # The phases that may follow a success, such as FAILED where a bank can send a refund back.
    after_success: frozenset[Phase] = frozenset()
    # How long paydesk keeps asking about an outcome that is not final.
    followed_for: timedelta = FOLLOWED_FOR
    # The statuses with which the provider opens a decided dispute again.
    reopening_statuses: frozenset[str] = frozenset()
    # The pending statuses in which no money is on its way, and none will be unless the customer
    # acts. An abandoned checkout stays in one for good.
    awaiting_customer: frozenset[str] = frozenset()
    # Whether the merchant can change the amount and currency until the object has succeeded.
    amount_can_change: bool = False

    def after(self, phase: str) -> frozenset[Phase]:
        if phase == Phase.FAILED:
            return self.after_failure
        return self.after_success if phase == Phase.SUCCEEDED else frozenset()

    def is_followed(self, phase: str) -> bool:
        """Whether this outcome may still change, and only asking again would show it."""
        return bool(self.followed_for and self.after(phase))


OUTCOMES_ARE_FINAL = Transitions()
