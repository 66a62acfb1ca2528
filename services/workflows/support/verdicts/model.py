"""A verdict is a plain answer to one of a trace's questions, with its grounds."""

from dataclasses import dataclass, field

from services.domain.objects import FINAL
from services.domain.text import Message, msg
from services.state.objects.state import ObjectState
from services.workflows.support.wording import KIND_NAMES, Mood, reason_of


@dataclass(frozen=True)
class Verdict:
    mood: Mood
    answer: Message
    details: list[Message] = field(default_factory=list)


@dataclass(frozen=True)
class MoneyFinding:
    verdict: Verdict
    # The reply to the customer. It gives no failure reason, as that may reveal a risk check.
    reply: Message | None = None
    # Some attempt may yet take the money, or may have taken it.
    undecided: bool = False


def is_undecided(state: ObjectState) -> bool:
    return state.phase not in FINAL or not state.is_sound


def amount_of(state: ObjectState) -> Message:
    return msg("{amount}", amount=state.money) if state.money else msg("an unstated amount")


def status_lines(state: ObjectState) -> list[Message]:
    line = msg(
        "{kind} {id}: {status}",
        kind=KIND_NAMES[state.kind],
        id=state.object_id,
        status=state.status or "-",
    )
    if reason := reason_of(state):
        line = msg("{status}. {reason}", status=line, reason=reason)
    return [line, *([msg("The provider now says that it has no such id.")] * state.not_found)]
