"""The outbox's part of a round: its rows commit with the change that they tell of."""

from collections.abc import Collection

from services.domain.objects import Ref
from services.state.objects.derive import Refreshed
from services.state.outbox.emitting import resume_after_restore, tell_changes
from services.state.outbox.findings import review_failures
from services.state.outbox.model import ONWARD
from services.state.outbox.relay import relay_accepted
from services.state.passes import Round
from services.state.reconciliation.step import Compared


def queue_onward(
    round_: Round, subjects: Collection[Ref], refreshed: dict[Ref, Refreshed], compared: Compared
) -> None:
    relay_accepted(round_, subjects, refreshed)
    tell_changes(round_, refreshed, compared.examinations)
    if ONWARD in subjects:
        review_failures(round_)
        resume_after_restore(round_)
